package sessionlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	ringMagic = "bflmsp01"
	// ringSize is the spool's usual size. Where the disk lacks that much, a spool
	// is halved until it fits, down to minRingSize.
	ringSize    = 32 << 20
	minRingSize = 256 << 10
	headerSize  = 4096
	// lengthSize is that of the length before each record.
	lengthSize = 4
)

// header is the first page of the file, in the machine's own byte order: a spool
// is read only on the machine that wrote it.
type header struct {
	magic [8]byte
	// head and tail count bytes since the start. The records between them are not
	// yet known to be committed. head moves only after a record is whole.
	head, tail atomic.Uint64
	// shed counts the shed events that no gap event has reported yet.
	shed atomic.Int64
	// closed tells whoever drains what is left that the writer did not die.
	closed atomic.Uint64
	// trouble is why commits are failing, padded with zeros. A failing log cannot log that.
	trouble [256]byte
}

// A ring is the mapped spool file.
type ring struct {
	*header
	file   *os.File
	mapped []byte
	data   []byte // its length is a power of two
}

// ErrLive is the cause of refusing to resume or remove a session that a process is writing.
var ErrLive = errors.New("it is live in another process")

// createRing makes a locked ring, as a draft in folder.
func createRing(folder string, size int) (_ *ring, err error) {
	file, err := createDraftFile(folder)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			discardFile(file)
		}
	}()
	// Touching a hole in a mapping on a full disk is a fatal SIGBUS, so the blocks are taken now.
	for err = reserve(file, headerSize+size); err != nil && size > minRingSize; err = reserve(file, headerSize+size) {
		size /= 2
		_ = file.Truncate(0)
	}
	if err != nil {
		return nil, fmt.Errorf("no room for its spool: %w", withoutPath(err))
	}
	if _, err = file.WriteAt([]byte(ringMagic), 0); err != nil {
		return nil, err
	}
	return mapRing(file, unix.PROT_READ|unix.PROT_WRITE)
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

var errBadSpool = errors.New("its spool is damaged")

func mapRing(file *os.File, protection int) (*ring, error) {
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if size := stat.Size() - headerSize; size < minRingSize || size&(size-1) != 0 {
		return nil, errBadSpool
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(stat.Size()), protection, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	r := &ring{header: (*header)(unsafe.Pointer(&mapped[0])), file: file, mapped: mapped, data: mapped[headerSize:]}
	if string(r.magic[:]) != ringMagic {
		_ = unix.Munmap(mapped)
		return nil, errBadSpool
	}
	return r, nil
}

// close unmaps the ring and gives up its lock.
func (r *ring) close() {
	_ = unix.Munmap(r.mapped)
	discardFile(r.file) // a ring that was published has lost that name
}

func (r *ring) used() int { return int(r.head.Load() - r.tail.Load()) }

// append publishes a record made of two pieces. The first starts with room for the
// length. The caller has checked that there is space, and is the only writer.
func (r *ring) append(first, second []byte) {
	binary.LittleEndian.PutUint32(first, uint32(len(first)+len(second)-lengthSize))
	at := r.copyIn(r.head.Load(), first)
	if len(second) > 0 {
		at = r.copyIn(at, second)
	}
	r.head.Store(at)
}

func (r *ring) copyIn(at uint64, b []byte) uint64 {
	if n := copy(r.data[at&uint64(len(r.data)-1):], b); n < len(b) {
		copy(r.data, b[n:])
	}
	return at + uint64(len(b))
}

func (r *ring) copyOut(at uint64, b []byte) {
	if n := copy(b, r.data[at&uint64(len(r.data)-1):]); n < len(b) {
		copy(b[n:], r.data)
	}
}

// read copies the record at a position before head into buffer. It reports false
// if what stands there is no record.
func (r *ring) read(at, head uint64, buffer []byte) (record []byte, ok bool) {
	var length [lengthSize]byte
	r.copyOut(at, length[:])
	n := uint64(binary.LittleEndian.Uint32(length[:]))
	if n == 0 || at+lengthSize+n > head || n > uint64(len(r.data)) {
		return buffer, false
	}
	if uint64(cap(buffer)) < n {
		buffer = make([]byte, n)
	}
	r.copyOut(at+lengthSize, buffer[:n])
	return buffer[:n], true
}

// rewind sends an empty ring back to its first page, so that a log that keeps up
// touches a megabyte of it and not all. The caller is the only writer.
func (r *ring) rewind() {
	size, head := uint64(len(r.data)), r.head.Load()
	if head == r.tail.Load() && head%size > 1<<20 {
		// Dying between these leaves tail past head, which reads as empty.
		r.tail.Store(head + size - head%size)
		r.head.Store(head + size - head%size)
	}
}

func (r *ring) setTrouble(err error) {
	var text [len(r.trouble)]byte
	if err != nil {
		copy(text[:], err.Error())
	}
	if text != r.trouble {
		r.trouble = text
	}
}

// readTrouble returns what the writer of a ring says is wrong, if anything.
func readTrouble(file *os.File) string {
	var h header
	_, _ = file.ReadAt(h.trouble[:], int64(unsafe.Offsetof(h.trouble)))
	return string(bytes.TrimRight(h.trouble[:], "\x00"))
}
