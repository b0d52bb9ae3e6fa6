// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Calls a function with a float and nine more registers of arguments, which is all that x86-64 has.
package main

//go:noinline
func scale(factor float64, name string, a, b, c, d, e, f, g int) int {
	return int(factor) + len(name) + a + b + c + d + e + f + g
}

func main() {
	scale(1.5, "tea", 1, 2, 3, 4, 5, 6, -7)
}
