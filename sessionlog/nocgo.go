//go:build !cgo

package sessionlog

import "errors"

var errNoCgo = errors.New("this brainflame was built without cgo, which SQLite needs: install a C compiler and build again with CGO_ENABLED=1")

func isBusy(error) bool        { return false }
func isCorrupt(error) bool     { return false }
func isNotDatabase(error) bool { return false }
func isBadTable(error) bool    { return false }
