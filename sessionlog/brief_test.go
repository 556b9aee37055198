package sessionlog

import "testing"

func TestARecordComesBackWholeOnEitherSideOfEachLimit(t *testing.T) {
	var briefs int
	for field := range 8 {
		for _, value := range []int64{1<<24 - 1, 1 << 24, 1<<32 - 1, 1 << 32, -1} {
			written := record{seq: 1<<32 - 1, ns: 2, label: 3, back: 4, wake: 5, tick: 6, duration: 7, skew: 8}
			fields := []*int64{&written.seq, &written.ns, &written.label, &written.back, &written.wake, &written.tick, &written.duration, &written.skew}
			*fields[field] = value
			if !written.isBrief() {
				continue
			}
			briefs++
			var frame briefFrame
			frame.put(0, &written)
			if !isSame(frame.record(), written) {
				t.Errorf("%+v came back as %+v", written, frame.record())
			}
		}
	}
	const ofNs, ofLabel, ofEachOther = 5, 1, 3
	if briefs != ofNs+ofLabel+6*ofEachOther {
		t.Errorf("%d records were brief", briefs)
	}
}

func TestABriefFrameShowsAnyTwoChangedBitsAndAnyTear(t *testing.T) {
	const position = 3 * minRingSize
	var frame, earlier briefFrame
	frame.put(position, &record{seq: 9000, ns: 5e9, label: 6, back: 1, wake: 1, tick: 70, duration: 90})
	earlier.put(position-minRingSize, &record{seq: 2000, ns: 1e9, label: 5, back: 8, wake: 1, tick: 12})
	if !frame.isIntact(position) || earlier.isIntact(position) {
		t.Fatal("a frame should be intact in its own lap, and in no other")
	}
	for first := range 8 * briefSize {
		for second := range first + 1 {
			changed := frame
			changed[first/8] ^= 1 << (first % 8)
			if second < first {
				changed[second/8] ^= 1 << (second % 8)
			}
			if changed.isIntact(position) {
				t.Errorf("bits %d and %d went unnoticed", first, second)
			}
		}
	}
	for written := range briefSize {
		torn := earlier
		copy(torn[:], frame[:written])
		if torn.isIntact(position) {
			t.Errorf("a tear after %d bytes went unnoticed", written)
		}
	}
}
