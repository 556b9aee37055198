package sessionlog_test

import (
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestMain(m *testing.M) {
	OverlapWaits()
	m.Run()
}
