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

// lockLastingly takes a read lock that belongs to the file that it returns, and not to the
// process. That is nil if there is no such file.
func lockLastingly(path string, start, length int64) *os.File {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: start, Len: length}
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &lock) // without it, the loss is still noticed
	return file
}

func unlock(file *os.File) {
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
}
