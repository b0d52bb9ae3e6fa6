// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

// Spends much of its time in the runtime's signal handler, which always interrupts main.raise.
package main

import (
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func raise(pid, tid int) {
	syscall.RawSyscall(syscall.SYS_TGKILL, uintptr(pid), uintptr(tid), uintptr(syscall.SIGWINCH))
}

func main() {
	runtime.LockOSThread()
	pid, tid := syscall.Getpid(), syscall.Gettid()
	for start := time.Now(); time.Since(start) < time.Second; {
		for i := 0; i < 1000; i++ {
			raise(pid, tid)
		}
	}
}
