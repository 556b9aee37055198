// Package rerun answers a brain's effects from a record, and finds where it leaves that.
//
// A record is read into steps. Some are the brain's acts: a request, a read, an entry. The
// others come from outside: an answer, a message, a tick, a timer, an abort. The kernel brings
// each act here, where it is matched by what it is, and then by its order. A conductor gives
// each outside step once those before it are done. So the brain meets the world in the
// recorded order, and waits for none of it.
//
// The order is not itself a claim on the code. If a step does not come, the conductor loses
// patience and passes it by, and the act may still match later. Only the end of a wake, or a
// continuous brain's next tick, calls it missing.
//
// Matching by place alone was rejected, since concurrent effects begin in any order and a new
// phase would be a difference. So was answering at once, since the order of results decides
// the next prompt.
package rerun
