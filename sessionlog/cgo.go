//go:build cgo

package sessionlog

import (
	"errors"

	"github.com/mattn/go-sqlite3"
)

var errNoCgo error

func hasCode(err error, code sqlite3.ErrNo) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	return ok && failure.Code == code
}

func isBusy(err error) bool        { return hasCode(err, sqlite3.ErrBusy) }
func isCorrupt(err error) bool     { return hasCode(err, sqlite3.ErrCorrupt) }
func isNotDatabase(err error) bool { return hasCode(err, sqlite3.ErrNotADB) }

// isBadTable reports whether a statement failed because its table is missing, corrupt or not as it was made.
func isBadTable(err error) bool {
	return isCorrupt(err) || hasCode(err, sqlite3.ErrError) || hasCode(err, sqlite3.ErrConstraint)
}
