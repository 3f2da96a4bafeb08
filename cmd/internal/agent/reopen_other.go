//go:build !darwin

package agent

import (
	"fmt"
	"os"
)

// reopen opens for reading a file that is open only for writing.
func reopen(f *os.File) (*os.File, error) { return os.Open(fmt.Sprintf("/proc/self/fd/%d", f.Fd())) }
