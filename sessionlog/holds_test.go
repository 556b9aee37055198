package sessionlog

import (
	"testing"
	"time"
)

func TestTheGateWaitsOnlyForAReaderThatIsNotTooFarBehind(t *testing.T) {
	readers := holds{patience: time.Hour}
	readers.move("slow", 5)
	tick := gatedTick{stretch: stretch{6, 10}, committed: time.Now()}
	if !readers.wantTick(tick, 10+maxHeldEvents) {
		t.Error("it does not wait for a reader within the bound")
	}
	if readers.wantTick(tick, 11+maxHeldEvents) {
		t.Error("it waits for a reader past the bound")
	}
}
