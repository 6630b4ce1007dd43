//go:build unix

package main

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// polledStdin gives standard input in a form that the runtime waits on without
// a thread, which saves each call the waking of two. restore undoes that.
func polledStdin() (in *os.File, restore func()) {
	stdin, err := os.Stdin.Stat()
	if err != nil || stdin.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return os.Stdin, func() {}
	}
	// Where one socket carries output too, its writes would stop waiting as well.
	for _, f := range []*os.File{os.Stdout, os.Stderr} {
		if out, err := f.Stat(); err != nil || os.SameFile(stdin, out) {
			return os.Stdin, func() {}
		}
	}
	if unix.SetNonblock(unix.Stdin, true) != nil {
		return os.Stdin, func() {}
	}
	return os.NewFile(uintptr(unix.Stdin), os.Stdin.Name()), func() { _ = unix.SetNonblock(unix.Stdin, false) }
}
