package agent

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reopen opens for reading a file that is open only for writing. On macOS,
// /dev/fd would only duplicate the descriptor.
func reopen(f *os.File) (*os.File, error) {
	path := make([]byte, unix.PathMax)
	var pinner runtime.Pinner
	pinner.Pin(&path[0])
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(f.Fd(), unix.F_GETPATH, int(uintptr(unsafe.Pointer(&path[0])))); err != nil {
		return nil, err
	}
	return os.Open(unix.ByteSliceToString(path))
}
