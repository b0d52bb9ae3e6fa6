// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

// A Go program whose leaf has no frame of its own, so that frame pointers would skip its caller.
package main

import "time"

var sink int

//go:noinline
func leaf() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func middle() {
	for start := time.Now(); time.Since(start) < 700*time.Millisecond; {
		leaf()
	}
}

func main() {
	middle()
}
