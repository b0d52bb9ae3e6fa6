// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Four goroutines each recurse 25 deep, on stacks that grow and threads that change meanwhile.
package main

import (
	"sync"
	"time"
)

type Well struct{ depth int }

//go:noinline
func (well *Well) Descend(level int) int {
	var padding [4000]byte

	time.Sleep(time.Millisecond)
	padding[level] = 1
	if level == well.depth {
		return 1
	}
	return well.Descend(level+1) + int(padding[level])
}

func main() {
	var group sync.WaitGroup

	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			if (&Well{25}).Descend(1) != 25 {
				panic("wrong depth")
			}
		}()
	}
	group.Wait()
}
