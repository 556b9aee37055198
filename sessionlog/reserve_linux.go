package sessionlog

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reserve gives an empty file that many bytes of real blocks.
func reserve(file *os.File, size int) error {
	err := unix.Fallocate(int(file.Fd()), 0, 0, int64(size))
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINTR) {
		return zeroFill(file, size)
	}
	return err
}
