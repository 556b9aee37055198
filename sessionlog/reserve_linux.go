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

// overwriteInPlace asks btrfs not to find new blocks for each write to an empty file. Other
// filesystems refuse, and most of them never do that.
func overwriteInPlace(file *os.File) {
	const noCopyOnWrite = 0x00800000 // FS_NOCOW_FL
	flags, err := unix.IoctlGetUint32(int(file.Fd()), unix.FS_IOC_GETFLAGS)
	if err == nil {
		_ = unix.IoctlSetPointerInt(int(file.Fd()), unix.FS_IOC_SETFLAGS, int(flags|noCopyOnWrite))
	}
}
