// Package spool holds bytes in memory while they are few, and then in a temporary
// file. Of Pannier it imports only errcode.
package spool

import (
	"bytes"
	"io"
	"os"

	"github.com/pannier/pannier/errcode"
)

// Config says where a [Spool] keeps its bytes.
type Config struct {
	InMemory    int    // the size up to which no file is needed
	Dir, Prefix string // of the file, as for [os.CreateTemp]
	Failure     string // the message of STORE_UNAVAILABLE if the file cannot be written
}

// A Spool is written from start to end, and then read. It must be closed.
type Spool struct {
	config Config
	memory []byte // nil once the file holds everything
	file   *os.File
	size   int64
	named  bool // the file is still in its folder
}

// New returns an empty spool.
func New(c Config) *Spool { return &Spool{config: c} }

// Write adds p. If it fails, what was written before can still be read.
func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) <= s.config.InMemory {
		s.memory = append(s.memory, p...)
	} else if err := s.writeFile(p); err != nil {
		return 0, errcode.Wrap(errcode.StoreUnavailable, err, "%s", s.config.Failure)
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) writeFile(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.config.Dir, s.config.Prefix); err != nil {
			return err
		}
		// Removing the open file, where the system allows it, means that not even
		// SIGKILL leaves it behind.
		s.named = os.Remove(s.file.Name()) != nil
	}
	if s.memory != nil {
		if _, err := s.file.WriteAt(s.memory, 0); err != nil {
			return err
		}
		s.memory = nil
	}
	_, err = s.file.WriteAt(p, s.size)
	return err
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Memory returns the bytes written, unless they are in the file.
func (s *Spool) Memory() (_ []byte, ok bool) { return s.memory, int64(len(s.memory)) == s.size }

// Reader returns a new reader of the bytes written.
func (s *Spool) Reader() *io.SectionReader {
	if memory, ok := s.Memory(); ok {
		return io.NewSectionReader(bytes.NewReader(memory), 0, s.size)
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

// Close frees the file, if there is one. The spool is then empty, and may be used again.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
	}
	if s.named {
		os.Remove(s.file.Name())
	}
	*s = Spool{config: s.config}
}
