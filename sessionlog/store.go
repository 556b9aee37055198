package sessionlog

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// storeID marks an SQLite file as the stores: "bfst".
	storeID      = 0x62667374
	storeVersion = 1
)

// A store is the one database that holds every brain's keys. It is opened on first use.
type store struct {
	dir    string
	mu     sync.Mutex
	db     *conn
	closed bool
}

func (s *store) get(brain, key string) (value json.RawMessage, err error) {
	err = s.with(func(db *conn) error {
		return db.query("SELECT value FROM store WHERE brain = ? AND key = ?", func(r row) bool {
			value = r.bytes(0)
			return false
		}, brain, key)
	})
	return value, err
}

func (s *store) set(brain, key string, value json.RawMessage) error {
	return s.with(func(db *conn) error {
		return db.exec("REPLACE INTO store VALUES (?, ?, ?)", brain, key, string(value))
	})
}

func (s *store) with(fn func(*conn) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	path := filepath.Join(s.dir, "stores.db")
	if s.db == nil {
		// Two first users may each hold the lock that the other needs to enter WAL mode.
		err = whileBusy(5*time.Second, func() (err error) {
			s.db, err = openStore(path)
			return err
		})
	}
	if err == nil {
		err = fn(s.db)
	}
	if err != nil {
		return fmt.Errorf("the store in %s: %w", path, err)
	}
	return nil
}

func openStore(path string) (*conn, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	db, err := connect(path, "mode=rw")
	if err != nil {
		return nil, err
	}
	err = db.transact(func() error {
		version, err := db.number(0, "PRAGMA user_version")
		switch {
		case err != nil || version == storeVersion:
			return err
		case version > storeVersion:
			return fmt.Errorf("it has format version %d, and this brainflame reads up to %d: upgrade it", version, storeVersion)
		}
		return db.script(fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = %d;
			CREATE TABLE store (brain TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (brain, key))`, storeID, storeVersion))
	})
	if err == nil {
		err = db.script("PRAGMA journal_mode = WAL")
	}
	if err != nil {
		_ = db.close()
		return nil, err
	}
	return db, nil
}

func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_ = s.db.close() // every write has been committed
}
