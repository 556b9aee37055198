package remote

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

// segmentSize is the size at which a stage goes on in a new file, so that old ones can be deleted.
const segmentSize = 16 << 20

// A Stage holds records on disk until they are in a session. A place on it is a number of bytes
// from its beginning. One goroutine may append while another reads and deletes.
type Stage struct {
	// dir has a file for each segment, named by its first place. It is empty for a temporary stage.
	dir string

	mu       sync.Mutex
	segments []segment
	end      int64
	// records is at least how many have been appended.
	records int
}

type segment struct {
	file  *os.File
	start int64
}

// OpenStage opens the stage in a folder, as a kill may have left it.
func OpenStage(dir string) (*Stage, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Stage{dir: dir}
	for _, named := range files {
		start, err := strconv.ParseInt(named.Name(), 16, 64)
		if err != nil {
			continue
		}
		file, err := os.Open(filepath.Join(dir, named.Name()))
		if err != nil {
			s.Close()
			return nil, err
		}
		s.segments = append(s.segments, segment{file, start})
	}
	return s, nil
}

// TemporaryStage makes a stage that lasts until it is closed, or its process ends.
func TemporaryStage() (*Stage, error) {
	file, err := os.CreateTemp("", "brainflame-import-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // it lasts while it is open
	return &Stage{segments: []segment{{file: file}}}, nil
}

// Close leaves a folder's files as they are.
func (s *Stage) Close() {
	for _, each := range s.segments {
		_ = each.file.Close() // every write has been checked
	}
}

// End is the place of the next batch.
func (s *Stage) End() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end
}

// Append writes all of a batch or none, and returns its place. From then on it outlives the process.
func (s *Stage) Append(b *Batch) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.segments) == 0 || s.dir != "" && s.end-s.last().start >= segmentSize {
		file, err := os.OpenFile(filepath.Join(s.dir, fmt.Sprintf("%016x", s.end)), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return 0, err
		}
		s.segments = append(s.segments, segment{file, s.end})
	}
	at := s.end
	if _, err := s.last().file.WriteAt(b.data, at-s.last().start); err != nil {
		_ = s.last().file.Truncate(at - s.last().start) // or else the next batch overwrites it
		return 0, err
	}
	s.end += int64(len(b.data))
	s.records += b.Len()
	return at, nil
}

func (s *Stage) last() segment { return s.segments[len(s.segments)-1] }

// CutAt takes back what a temporary stage has been given since a place.
func (s *Stage) CutAt(at int64) error {
	s.end = at
	return s.last().file.Truncate(at)
}

// segmentAt returns the segment that holds a place.
func (s *Stage) segmentAt(at int64) segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	after, _ := slices.BinarySearchFunc(s.segments, at+1, func(each segment, at int64) int { return cmp.Compare(each.start, at) })
	return s.segments[after-1]
}

// dropWhile deletes the oldest segments for as long as they are done with, but never the one that
// is being written. It returns the first place that is left.
func (s *Stage) dropWhile(isDone func(start int64) bool) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.segments) > 1 && isDone(s.segments[0].start) {
		oldest := s.segments[0].file
		if err := os.Remove(oldest.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
			break
		}
		_ = oldest.Close()
		s.segments = s.segments[1:]
	}
	if len(s.segments) == 0 {
		return 0
	}
	return s.segments[0].start
}

// scan visits the entry of every record. It leaves a segment at its first frame that is not whole,
// which is that of a batch that was never acknowledged.
func (s *Stage) scan(visit func(entry)) error {
	var frame []byte
	for _, each := range s.segments {
		stat, err := each.file.Stat()
		if err != nil {
			return err
		}
		in := bufio.NewReaderSize(io.NewSectionReader(each.file, 0, stat.Size()), 256<<10)
		for at := int64(0); at+headerSize <= stat.Size(); at += int64(len(frame)) {
			header, err := in.Peek(headerSize)
			if err != nil {
				return err
			}
			size := int(little.Uint32(header))
			if size < headerSize || at+int64(size) > stat.Size() {
				break
			}
			frame = slices.Grow(frame[:0], size)[:size]
			if _, err := io.ReadFull(in, frame); err != nil {
				return err
			}
			if checksumOf(frame) != little.Uint32(frame[checksumAt:]) {
				break
			}
			e := entryOf(frame, each.start+at)
			if !e.traits.has(isResource | isRepeat) {
				visit(e)
			}
		}
	}
	return nil
}

const (
	pageSize    = 16 << 10
	cachedPages = 256
)

// A stageReader reads records back. Those of one trace tend to be neighbours, so it reads whole pages.
type stageReader struct {
	stage *Stage
	pages [cachedPages]page
	frame []byte
	// resource is the latest that was read, and resourceAt its place.
	resource   *resource
	resourceAt int64
}

type page struct {
	at   int64
	data []byte
}

// A resource describes a program.
type resource struct {
	service string
	// object has its attributes as JSON, and is empty if there are none.
	object []byte
}

var errDamaged = errors.New("the spans that were waiting are damaged")

// read fills a buffer from a place in a segment.
func (r *stageReader) read(from segment, at int64, into []byte) error {
	for len(into) > 0 {
		offset := int((at - from.start) % pageSize)
		first := at - int64(offset)
		p := &r.pages[first/pageSize%cachedPages]
		if p.at != first || len(p.data) <= offset {
			p.data = slices.Grow(p.data[:0], pageSize)[:pageSize]
			// Past the stage's end there may be a batch that is about to be taken back.
			size, err := from.file.ReadAt(p.data[:r.readable(first)], first-from.start)
			p.at = first
			p.data = p.data[:size]
			if size <= offset {
				return errors.Join(errDamaged, err)
			}
		}
		copied := copy(into, p.data[offset:])
		into = into[copied:]
		at += int64(copied)
	}
	return nil
}

func (r *stageReader) readable(from int64) int64 {
	end := r.stage.End()
	if end == 0 { // it was opened to be read
		return pageSize
	}
	return min(end-from, pageSize)
}

// body returns a codec for what a frame holds, and the place of its resource.
func (r *stageReader) body(at int64) (codec, int64, error) {
	const largestFrame = 1 << 30
	from := r.stage.segmentAt(at)
	var length [4]byte
	if err := r.read(from, at, length[:]); err != nil {
		return codec{}, 0, err
	}
	size := int(little.Uint32(length[:]))
	if size < headerSize || size > largestFrame {
		return codec{}, 0, errDamaged
	}
	r.frame = slices.Grow(r.frame[:0], size)[:size]
	if err := r.read(from, at, r.frame); err != nil {
		return codec{}, 0, err
	}
	if checksumOf(r.frame) != little.Uint32(r.frame[checksumAt:]) {
		return codec{}, 0, errDamaged
	}
	return codec{isReading: true, unread: string(r.frame[headerSize:])}, at - int64(little.Uint32(r.frame[resourceAt:])), nil
}

func (r *stageReader) record(at int64, into *Record) (*resource, error) {
	c, resourceAt, err := r.body(at)
	if err != nil {
		return nil, err
	}
	c.record(into)
	if r.resource != nil && r.resourceAt == resourceAt {
		return r.resource, nil
	}
	c, _, err = r.body(resourceAt)
	if err != nil {
		return nil, err
	}
	var attributes Attributes
	c.attributes(&attributes)
	r.resource = &resource{service: serviceOf(attributes), object: appendAttributes(nil, attributes)}
	r.resourceAt = resourceAt
	return r.resource, nil
}
