//go:build cgo

// walindex_linux.go says what this is for. All here runs in a signal handler, or sets it up.

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { RETRY_MS = 100 };

static struct sigaction go_handler;
static atomic_int writers, waiting;

// is_readable tells a page that cannot be written from one that is gone. The system reads the
// address as a path, and gives an error where the program would get a signal.
static int is_readable(const void *address) {
	return access(address, F_OK) == 0 || errno != EFAULT;
}

// is_in_wal_index looks the address up in lines such as "7f00-7f80 rw-s … /data/1.db-shm".
static int is_in_wal_index(uintptr_t address) {
	int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	uintptr_t bounds[2] = {0, 0};
	int field = 0;
	char ending[4] = "";
	int found = 0;
	char text[1024];
	ssize_t length;
	while ((length = read(maps, text, sizeof text)) > 0) {
		for (ssize_t i = 0; i < length; i++) {
			char c = text[i];
			if (c == '\n') {
				found |= bounds[0] <= address && address < bounds[1] && memcmp(ending, "-shm", 4) == 0;
				bounds[0] = bounds[1] = 0;
				field = 0;
			} else if (field < 2 && (c == '-' || c == ' ')) {
				field++;
			} else if (field < 2) {
				bounds[field] = bounds[field] * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
			}
			memmove(ending, ending + 1, 3);
			ending[3] = c;
		}
	}
	close(maps);
	return found;
}

static void on_bus_error(int signal, siginfo_t *info, void *context) {
	int saved = errno;
	int waits = writers > 0 && info->si_code == BUS_ADRERR &&
		is_readable(info->si_addr) && is_in_wal_index((uintptr_t)info->si_addr);
	if (waits) {
		waiting++;
		poll(NULL, 0, RETRY_MS);
		waiting--;
	}
	errno = saved;
	// Returning runs the instruction again.
	if (!waits) {
		go_handler.sa_sigaction(signal, info, context);
	}
}

void brainflame_install_handler(void) {
	sigaction(SIGBUS, NULL, &go_handler);
	if (go_handler.sa_flags & SA_SIGINFO) {
		struct sigaction ours = go_handler;
		ours.sa_sigaction = on_bus_error;
		sigaction(SIGBUS, &ours, NULL);
	}
}

void brainflame_count_writer(int change) { writers += change; }

int brainflame_waiting(void) { return waiting; }
