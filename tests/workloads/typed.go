// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

// Functions whose arguments and results take several of Go's registers.
package main

import (
	"errors"
	"os"
	"strings"
)

type Peer struct {
	Name string
	Port uint16
}

type Request struct {
	ID   int
	Peer *Peer
}

type Mixed struct {
	Small int8
	Wide  int64
}

var served = 1000
var kept []any

//go:noinline
func handle(r *Request, path string, scale float64, body []byte, mixed Mixed) (string, int32, error) {
	served++
	kept = append(kept[:0], r, path, scale, body, mixed)
	length := len(path) + r.ID
	os.Getppid() // in the body
	if r.ID == 2 {
		return "", int32(length), errors.New("failed")
	}
	return path[:3], -7, nil
}

func double(n int) int {
	served += n
	return 2 * n
}

func main() {
	text := strings.Repeat("/indexhome", len(os.Args))
	for i := 0; i < 3; i++ {
		handle(&Request{i, &Peer{text[6:9], 80}}, text[:6-i], 0.5, []byte(text[1:4]), Mixed{-2, 99})
	}
	os.Exit(double(len(os.Args)) - 2)
}
