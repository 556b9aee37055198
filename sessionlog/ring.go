package sessionlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/journal"
)

const (
	// ringMagic is many bytes away from oldRingMagic, so that damage cannot turn one into the other.
	ringMagic = "BF-RING2"
	// ringSize is the spool's usual size. Where the disk lacks that much, a spool
	// is halved until it fits, down to minRingSize.
	ringSize    = 32 << 20
	minRingSize = 256 << 10
	maxRingSize = 256 << 20
	headerSize  = 4096
	// closedMark in a header means that the writer did not die.
	closedMark = 0x636c6f736564
)

// header is the first page of the file, in the machine's own byte order: a spool is read
// only on the machine that wrote it. A live writer never reads it back. It is for whoever
// recovers the spool, who trusts no one field of it.
type header struct {
	magic [8]byte
	// The records between tail and head are not yet known to be committed.
	head, tail uint64
	// written is the seq after that of the latest event.
	written checked
	closed  uint64
	// trouble is why commits are failing, padded with zeros. A failing log cannot log that.
	trouble [256]byte
	// shed counts the shed events that no gap event has reported yet.
	shed checked
	size checked
}

// A checked is a number of 48 bits with 16 more that show damage. It is one word, so that
// a kill cannot come between the two.
type checked uint64

func check(n int64) checked {
	return checked(n)<<16 | checked(uint16(n^n>>16^n>>32)^0xbf1a)
}

func (c checked) number() (n int64, intact bool) {
	n = int64(c >> 16)
	return n, check(n) == c
}

func headerOf(memory []byte) *header { return (*header)(unsafe.Pointer(&memory[0])) }

// A ring is the mapped spool file of a live writer. The spool's mutex guards it.
type ring struct {
	file   *os.File
	mapped []byte
	// These lie in mapped, or once it has faulted, on the heap.
	header  *header
	data    circle
	faulted bool
	trouble string
	marks
}

// marks are the writer's own copy of what it keeps in the header.
type marks struct {
	head, tail    uint64
	written, shed int64
	// postponed counts the starts that wait for room, which a death would turn into shed ones.
	postponed int64
	closed    bool
}

// ErrLive is the cause of refusing to resume or remove a session that a process is writing.
var ErrLive = errors.New("it is live in another process")

// createLargestRing is createRing for as much of size as the disk has room for.
func createLargestRing(folder string, size int) (*ring, error) {
	r, err := createRing(folder, size)
	if err != nil && size > minRingSize {
		return createLargestRing(folder, size/2)
	}
	return r, err
}

// createRing makes a locked ring, as a draft in folder.
func createRing(folder string, size int) (*ring, error) {
	file, err := createDraftFile(folder)
	if err != nil {
		return nil, err
	}
	// With its blocks taken now, the ring goes on working when the disk is full, unless that copies on write.
	if err := reserve(file, headerSize+size); err != nil {
		discardFile(file)
		return nil, fmt.Errorf("no room for its spool: %w", withoutPath(err))
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, headerSize+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		discardFile(file)
		return nil, fmt.Errorf("its filesystem cannot map files into memory (%w): the data folder belongs on a local disk", err)
	}
	r := &ring{file: file, mapped: mapped, header: headerOf(mapped), data: mapped[headerSize:]}
	if !r.trySaveMarks() {
		r.close()
		return nil, errors.New("no room for its spool")
	}
	return r, nil
}

// publish makes the ring a session's spool. The name appears only once the lock is held,
// so nobody can mistake a newborn ring for a dead one.
func (r *ring) publish(session string) error {
	return os.Rename(r.file.Name(), session+spoolSuffix)
}

// isUnused reports whether a file is a ring that never got a record.
func isUnused(file *os.File) bool {
	var head [8]byte
	_, err := file.ReadAt(head[:], int64(unsafe.Offsetof(header{}.head)))
	return err == nil && head == [8]byte{}
}

// zeroFill takes a file's blocks by writing them.
func zeroFill(file *os.File, size int) error {
	zeros := make([]byte, 1<<20)
	for at := 0; at < size; at += len(zeros) {
		if _, err := file.WriteAt(zeros[:min(len(zeros), size-at)], int64(at)); err != nil {
			return err
		}
	}
	return nil
}

func flock(file *os.File, how int) error {
	return unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
}

// close unmaps the ring and gives up its lock.
func (r *ring) close() {
	_ = unix.Munmap(r.mapped)
	discardFile(r.file) // a ring that was published has lost that name
}

func (r *ring) used() int { return int(r.head - r.tail) }

// append adds a frame that is made of two pieces. The caller has checked that there is space.
func (r *ring) append(first, second []byte) {
	frame(r.head, first, second)
	for !r.tryAppend(first, second) {
		r.moveToHeap()
	}
}

func (r *ring) tryAppend(first, second []byte) (ok bool) {
	defer surviveFault(debug.SetPanicOnFault(true))
	end := r.head + uint64(len(first)+len(second))
	r.data.write(r.head, first)
	if len(second) > 0 {
		r.data.write(r.head+uint64(len(first)), second)
	}
	r.moveHead(end)
	return true
}

// tryAppendBrief adds a record in the quick form, if that suits. A ring that is filling needs the small one.
func (r *ring) tryAppendBrief(event *record) (ok bool) {
	into := r.data.from(r.head)
	if !event.isBrief() || len(into) < briefSize || r.used() > len(r.data)/4 {
		return false
	}
	panicked := debug.SetPanicOnFault(true)
	defer func() { // as surviveFault, but with fewer calls when all is well
		debug.SetPanicOnFault(panicked)
		if !ok {
			panicUnlessFault(recover())
		}
	}()
	(*briefFrame)(into).put(r.head, event)
	r.moveHead(r.head + briefSize)
	return true
}

func (r *ring) moveHead(to uint64) {
	r.header.head = to
	r.header.written = check(r.written)
	r.head = to
}

// saveMarks brings the header up to date.
func (r *ring) saveMarks() {
	for !r.trySaveMarks() {
		r.moveToHeap()
	}
}

func (r *ring) trySaveMarks() (ok bool) {
	defer surviveFault(debug.SetPanicOnFault(true))
	h := r.header
	copy(h.magic[:], ringMagic)
	h.size = check(int64(len(r.data)))
	h.written = check(r.written)
	h.shed = check(r.shed + r.postponed)
	// In a rewind, dying between these two leaves tail past head, which reads as empty.
	h.tail = r.tail
	h.head = r.head
	if r.closed {
		h.closed = closedMark
	}
	return true
}

// moveToHeap carries on without the file. The mapping stays, since the drain may be reading it.
func (r *ring) moveToHeap() {
	mapped := r.data
	r.header = new(header)
	r.data = make(circle, len(mapped))
	r.faulted = true
	r.copyRecords(mapped)
	r.markAbandoned()
}

// markAbandoned adds a byte to the file, which tells whoever recovers it that it is not the
// whole story. That needs no block, but a disk can be too full even for it.
func (r *ring) markAbandoned() {
	_ = r.file.Truncate(int64(len(r.mapped)) + 1)
}

// takeOver makes an unused ring the successor of one whose records it has room for, and reports whether it could be written.
func (r *ring) takeOver(old *ring) bool {
	r.marks = old.marks
	return r.copyRecords(old.data) && r.trySaveMarks()
}

// copyRecords fills in what lies between tail and head, from a ring of any size.
func (r *ring) copyRecords(from circle) (ok bool) {
	defer surviveFault(debug.SetPanicOnFault(true))
	for at := r.tail; at < r.head; {
		into := r.data.from(at)
		at += uint64(copyMapped(into[:min(uint64(len(into)), r.head-at)], from.from(at)))
	}
	return true
}

// free gives up the bytes before a position. An empty ring goes back to its first page,
// so that a log that keeps up touches a megabyte of it and not all.
func (r *ring) free(position uint64) {
	r.tail = position
	size := uint64(len(r.data))
	if r.head == r.tail && r.head%size > 1<<20 {
		r.tail += size - r.head%size
		r.head = r.tail
	}
	r.saveMarks()
}

func (r *ring) backlog() backlog {
	return backlog{data: r.data, from: r.tail, to: r.head, written: r.written}
}

// setTrouble tells other processes. It is for the drain, and needs no mutex.
func (r *ring) setTrouble(trouble string) {
	if trouble == r.trouble {
		return
	}
	r.trouble = trouble
	var text [len(header{}.trouble)]byte
	copy(text[:], journal.Cut(trouble, len(text)))
	_, _ = r.file.WriteAt(text[:], int64(unsafe.Offsetof(header{}.trouble))) // this process's readers are told anyway
}

// readTrouble returns what the writer of a ring says is wrong, if anything.
func readTrouble(file *os.File) string {
	var h header
	_, _ = file.ReadAt(h.trouble[:], int64(unsafe.Offsetof(h.trouble)))
	return string(bytes.TrimRight(h.trouble[:], "\x00"))
}
