package testkit

import (
	"flag"
	goruntime "runtime"
	"strconv"
)

// OverlapWaits is for the TestMain of a package whose tests mostly wait for time limits or for
// other processes. It lets five run at once even on fewer cores, unless -parallel says otherwise.
func OverlapWaits() {
	atOnce := max(goruntime.GOMAXPROCS(0), 5)
	if err := flag.Set("test.parallel", strconv.Itoa(atOnce)); err != nil {
		panic(err)
	}
}
