package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pannier/pannier/cmd/internal/agent/settings"
)

// A fileSet holds files in memory while they are changed, so that none is written
// unless all can be.
type fileSet struct {
	files []*file
	roots []string // a deletion removes the folders that it empties, up to these
	err   error    // the first failure
}

// A file's text is nil while it does not exist.
type file struct {
	set            *fileSet
	path           string
	original, text []byte
}

func (s *fileSet) open(path string) *file {
	if i := slices.IndexFunc(s.files, func(f *file) bool { return f.path == path }); i >= 0 {
		return s.files[i]
	}
	text, err := os.ReadFile(path)
	f := &file{s, path, text, text}
	if !errors.Is(err, fs.ErrNotExist) {
		f.fail(err)
	}
	s.files = append(s.files, f)
	return f
}

// fail records an error, unless it is nil.
func (f *file) fail(err error) {
	if err != nil && f.set.err == nil {
		f.set.err = fmt.Errorf("nothing was changed, because of %s: %w", f.path, err)
	}
}

// settings parses the file. After a failure it returns empty settings.
func (f *file) settings() *settings.File {
	s, err := settings.Parse(f.path, f.text)
	if err != nil {
		f.fail(err)
		s, _ = settings.Parse(f.path, nil)
	}
	return s
}

func (f *file) changed() bool {
	return !bytes.Equal(f.text, f.original) || (f.text == nil) != (f.original == nil)
}

// isOwn reports whether the file is wholly Pannier's.
func (f *file) isOwn() bool { return bytes.Contains(f.text, []byte(signature)) }

func (s *fileSet) ownFilesDiffer() bool {
	return slices.ContainsFunc(s.files, func(f *file) bool { return f.isOwn() && f.changed() })
}

// commit writes every changed file beside its place, and only then moves them in.
// A running agent never finds a setting whose script is missing: scripts are moved
// in first, and deleted last.
func (s *fileSet) commit() error {
	var moves [][2]string
	var deletions []string
	for _, f := range s.files {
		switch {
		case !f.changed():
		case f.text == nil:
			deletions = append(deletions, f.path)
		default:
			staged, target, err := f.stage()
			defer os.Remove(staged)
			if err != nil {
				f.fail(err)
				return s.err
			}
			if f.isOwn() {
				moves = slices.Insert(moves, 0, [2]string{staged, target})
			} else {
				moves = append(moves, [2]string{staged, target})
			}
		}
	}
	for _, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			return err
		}
	}
	for _, path := range slices.Backward(deletions) {
		if err := os.Remove(path); err != nil {
			return err
		}
		for dir := filepath.Dir(path); removeEmptyFolder(dir) && !slices.Contains(s.roots, dir); {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}

func removeEmptyFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && os.Remove(path) == nil
}

// stage writes the file's text under another name. The target is the file that it
// must replace, which is not f.path if that is a link into the user's dotfiles.
func (f *file) stage() (staged, target string, err error) {
	target, mode := f.path, fs.FileMode(0o600)
	if bytes.HasPrefix(f.text, []byte("#!")) {
		mode = 0o700
	}
	if info, err := os.Stat(f.path); err == nil {
		mode = info.Mode().Perm()
		if target, err = filepath.EvalSymlinks(f.path); err != nil {
			return "", "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return "", "", err
	}
	out, err := os.CreateTemp(filepath.Dir(target), ".pannier-*")
	if err != nil {
		return "", "", err
	}
	_, err = out.Write(f.text)
	return out.Name(), target, cmp.Or(err, out.Chmod(mode), out.Sync(), out.Close())
}
