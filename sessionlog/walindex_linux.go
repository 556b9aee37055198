package sessionlog

// SQLite maps the index of its write-ahead log, the -shm file, into memory. On a full
// copy-on-write filesystem a write there is a SIGBUS in C, which Go cannot recover from. While
// this process has a live session, a handler makes that one thread wait for room instead, as
// if the disk were slow. Any other SIGBUS goes on to Go's own handler.

// void brainflame_install_handler(void);
// void brainflame_count_writer(int change);
// int brainflame_waiting(void);
import "C"

import "sync"

var installHandler = sync.OnceFunc(func() { C.brainflame_install_handler() })

func countWriter(change int) {
	installHandler()
	C.brainflame_count_writer(C.int(change))
}

// isWaitingForRoom reports whether a call into SQLite is stuck in that handler.
func isWaitingForRoom() bool { return C.brainflame_waiting() > 0 }
