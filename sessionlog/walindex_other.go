//go:build !linux || !cgo

package sessionlog

func countWriter(int) {}

func isWaitingForRoom() bool { return false }
