//go:build cgo

// pack.go says what this is for.

#include <stddef.h>

// The driver links SQLite, and does not share its header.
typedef struct sqlite3 sqlite3;
typedef struct sqlite3_context sqlite3_context;
typedef struct sqlite3_value sqlite3_value;
typedef struct sqlite3_str sqlite3_str;
typedef void step_function(sqlite3_context *, int, sqlite3_value **);
enum { SQLITE_UTF8 = 1, SQLITE_CONFIG_MEMSTATUS = 9 };

int sqlite3_config(int, ...);
int sqlite3_auto_extension(void (*)(void));
int sqlite3_create_function(sqlite3 *, const char *, int, int, void *, step_function *, step_function *, void (*)(sqlite3_context *));
void *sqlite3_aggregate_context(sqlite3_context *, int);
long long sqlite3_value_int64(sqlite3_value *);
const void *sqlite3_value_blob(sqlite3_value *);
int sqlite3_value_bytes(sqlite3_value *);
sqlite3_str *sqlite3_str_new(sqlite3 *);
void sqlite3_str_append(sqlite3_str *, const char *, int);
int sqlite3_str_errcode(sqlite3_str *);
int sqlite3_str_length(sqlite3_str *);
char *sqlite3_str_finish(sqlite3_str *);
void sqlite3_free(void *);
void sqlite3_result_blob(sqlite3_context *, const void *, int, void (*)(void *));
void sqlite3_result_error_code(sqlite3_context *, int);
void sqlite3_result_error_nomem(sqlite3_context *);

enum { NUMBERS = 8, MAX_VARINT = 10 };

static char *put_varint(char *to, unsigned long long n) {
	for (; n >= 0x80; n >>= 7) {
		*to++ = (char)(n | 0x80);
	}
	*to++ = (char)n;
	return to;
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **values) {
	sqlite3_str **packed = sqlite3_aggregate_context(context, sizeof *packed);
	if (packed == NULL) {
		sqlite3_result_error_nomem(context);
		return;
	}
	if (*packed == NULL) {
		*packed = sqlite3_str_new(NULL);
	}
	char head[(NUMBERS + 1) * MAX_VARINT];
	char *end = head;
	for (int i = 0; i < NUMBERS; i++) {
		end = put_varint(end, sqlite3_value_int64(values[i]));
	}
	const void *bytes = sqlite3_value_blob(values[NUMBERS]);
	int size = sqlite3_value_bytes(values[NUMBERS]);
	end = put_varint(end, size);
	sqlite3_str_append(*packed, head, end - head);
	if (size > 0) {
		sqlite3_str_append(*packed, bytes, size);
	}
}

static void finish(sqlite3_context *context) {
	sqlite3_str **packed = sqlite3_aggregate_context(context, 0);
	if (packed == NULL) {
		return;
	}
	int failure = sqlite3_str_errcode(*packed);
	int size = sqlite3_str_length(*packed);
	sqlite3_result_blob(context, sqlite3_str_finish(*packed), size, sqlite3_free);
	if (failure != 0) {
		sqlite3_result_error_code(context, failure);
	}
}

static int add_to_connection(sqlite3 *db, char **message, const void *api) {
	return sqlite3_create_function(db, "brainflame_pack", NUMBERS + 1, SQLITE_UTF8, NULL, NULL, add_row, finish);
}

void brainflame_offer_pack(void) {
	// To count its memory SQLite takes one lock for every allocation, in all threads. This has to
	// come before any other call, and does nothing if another package has made one.
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	sqlite3_auto_extension((void (*)(void))add_to_connection);
}
