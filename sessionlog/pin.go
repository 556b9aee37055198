package sessionlog

import (
	"os"
	"path/filepath"
	"sync"
)

// SQLite tells other programs that a database is in use by POSIX locks, and a process loses
// those when it closes any descriptor of the file. A brain that reads its own session's
// file, as one that searches the current folder may, would thus let the next program delete
// the write-ahead log. A pin repeats the two lasting locks in a kind that is not lost.
type pin struct {
	path  string
	files []*os.File
}

// The bytes that SQLite's connections keep read locks on, from its "WAL-mode File Format".
var lastingLocks = []struct {
	suffix        string
	start, length int64
}{{"", 1<<30 + 2, 510}, {sharedSuffix, 128, 1}}

func newPin(path string) *pin {
	p := &pin{path: path}
	for _, lock := range lastingLocks {
		if file := lockLastingly(path+lock.suffix, lock.start, lock.length); file != nil {
			p.files = append(p.files, file)
		}
	}
	return p
}

// release lets the locks go, and has the files closed once that can cost no connection its own.
func (p *pin) release() {
	for _, file := range p.files {
		unlock(file)
	}
	connections.mu.Lock()
	defer connections.mu.Unlock()
	use := connections.byName[filepath.Base(p.path)]
	use.spent = append(use.spent, p.files...)
}

// connections counts this process's, by the file's name alone, which links do not change.
var connections = struct {
	mu     sync.Mutex
	byName map[string]*fileUse
}{byName: map[string]*fileUse{}}

type fileUse struct {
	connections int
	spent       []*os.File // of pins
}

func countConnection(path string, change int) {
	connections.mu.Lock()
	defer connections.mu.Unlock()
	name := filepath.Base(path)
	use := connections.byName[name]
	if use == nil {
		use = new(fileUse)
		connections.byName[name] = use
	}
	use.connections += change
	if use.connections > 0 {
		return
	}
	for _, file := range use.spent {
		_ = file.Close() // read only
	}
	delete(connections.byName, name)
}
