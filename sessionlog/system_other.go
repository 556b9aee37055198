//go:build !linux

package sessionlog

import "os"

// reserve gives an empty file that many bytes of real blocks.
func reserve(file *os.File, size int) error { return zeroFill(file, size) }

// lockLastingly needs Linux's open file description locks.
func lockLastingly(string, int64, int64) *os.File { return nil }

func unlock(*os.File) {}
