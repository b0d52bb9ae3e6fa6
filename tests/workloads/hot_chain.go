// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

// Stays in outer -> middle -> leaf, which the compiler inlines. With an argument it ends soon, and
// leaves Go's own profile in that file.
package main

import (
	"fmt"
	"os"
	"runtime/pprof"
	"syscall"
)

var sink uint64

func leaf(x uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		x = x*6364136223846793005 + 1
	}
	return x
}

func middle(x uint64) uint64 {
	return leaf(x) + 1
}

//go:noinline
func outer() {
	sink = middle(sink) + 1
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano()
}

func main() {
	if len(os.Args) > 1 {
		file, _ := os.Create(os.Args[1])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	fmt.Println("ready")
	for len(os.Args) == 1 || cpuNanoseconds() < 3e8 {
		outer()
	}
}
