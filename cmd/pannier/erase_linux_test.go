package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// terminalWith returns a terminal on which text has been typed.
func terminalWith(t *testing.T, text string) *os.File {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { keyboard.Close() })
	check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { terminal.Close() })
	_, err = keyboard.WriteString(text)
	check(err)
	return terminal
}

func TestEraseAllAsksOnATerminal(t *testing.T) {
	sh := newFolderShell(t)
	const endOfInput = "\x04"
	for answer, want := range map[string]int{"\n": 1, "no\n": 1, endOfInput: 1, "y\n": 0, "Yes\n": 0} {
		id := sh.attach(1)
		var question strings.Builder
		status := run(t.Context(), []string{"erase", "--all"}, terminalWith(t, answer), io.Discard, &question)
		if status != want || !strings.Contains(question.String(), `tenant "default", and cannot be undone`) {
			t.Errorf("%q: status %d after %q", answer, status, question.String())
		}
		sh.expect("open "+id, 1-want)
	}
}
