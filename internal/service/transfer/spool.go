package transfer

import (
	"bytes"
	"io"
	"os"

	"github.com/pannier/pannier/errcode"
)

// spoolInMemory is the size up to which a spool needs no file.
const spoolInMemory = 64 << 10

// A Spool holds bytes in memory while they are few, and then in a temporary
// file. Its zero value is empty. It must be closed.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
	named  bool // the file is still in its folder
}

func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) <= spoolInMemory {
		s.memory = append(s.memory, p...)
	} else if err := s.writeFile(p); err != nil {
		return 0, errcode.Wrap(errcode.StoreUnavailable, err,
			"the body could not be written to the service's temp folder; free some space there, or point TMPDIR elsewhere")
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) writeFile(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "pannier-body-"); err != nil {
			return err
		}
		// Removing the open file, where the system allows it, means that not even
		// SIGKILL leaves it behind.
		s.named = os.Remove(s.file.Name()) != nil
	}
	_, err = s.file.Write(p)
	return err
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Reader returns a new reader of the bytes written.
func (s *Spool) Reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.memory)
	}
	return io.MultiReader(bytes.NewReader(s.memory), io.NewSectionReader(s.file, 0, s.size-int64(len(s.memory))))
}

// Close frees the file, if there is one.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
	}
	if s.named {
		os.Remove(s.file.Name())
	}
}
