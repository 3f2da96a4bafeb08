package spill

import (
	"os"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// spoolInMemory is the compressed size up to which no temp file is needed.
const spoolInMemory = 1 << 20

// A spool holds an object until it is complete. A spill's key is known only at
// its end, and a server may lock a key for as long as its upload takes.
type spool struct {
	dir    string
	memory []byte
	file   *os.File
	size   int64
	linked bool // the file could not be removed while it was open
}

func (s *spool) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	if s.size <= spoolInMemory {
		s.memory = append(s.memory, p...)
		return len(p), nil
	}
	if err := s.writeFile(p); err != nil {
		return 0, errcode.Wrap(errcode.StoreUnavailable, err,
			"the spill could not be written to this node's temp folder; free some space there, or point TMPDIR elsewhere")
	}
	return len(p), nil
}

func (s *spool) writeFile(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "pannier-spool-"); err != nil {
			return err
		}
		// Unix lets an open file be removed, so that even SIGKILL leaves nothing behind.
		s.linked = os.Remove(s.file.Name()) != nil
		p, s.memory = append(s.memory, p...), nil
	}
	_, err = s.file.Write(p)
	return err
}

func (s *spool) body() store.Body {
	if s.file == nil {
		return store.BytesBody(s.memory)
	}
	return store.NewBody(s.file, s.size)
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Close()
		if s.linked {
			os.Remove(s.file.Name())
		}
	}
	*s = spool{dir: s.dir}
}
