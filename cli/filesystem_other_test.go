//go:build !linux

package cli_test

func refuseLinksAndFIFOs() { panic("only Linux can refuse them") }
