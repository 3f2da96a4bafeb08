package fs

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// maxUnreadable bounds the unreadable folders that one listing names.
const maxUnreadable = 100

var errStopped = errors.New("the consumer stopped")

// List implements [store.Backend]. It lists regular files, and follows symbolic
// links to folders, as writes do. It goes on past folders that it cannot read,
// and then ends with an error whose cause is a [store.UnreadableFolders].
func (b *Backend) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		err := b.list(ctx, prefix, func(info store.Info) bool { return yield(info, nil) })
		if err != nil && !errors.Is(err, errStopped) {
			yield(store.Info{}, err)
		}
	}
}

func (b *Backend) list(ctx context.Context, prefix string, yield func(store.Info) bool) error {
	if err := store.CheckPrefix(prefix); err != nil {
		return err
	}
	root, err := b.root(ctx)
	if err != nil {
		return err
	}
	defer root.Close()

	dir, start := path.Split(prefix)
	w := walker{root: root, yield: yield, unreadable: store.UnreadableFolders{}}
	var seen map[string]bool
	if start != "" {
		seen = make(map[string]bool)
	}
	err = w.walk(ctx, dir, start, seen)
	// Reading a folder is not atomic, so it can miss both a key that is deleted and
	// the marker that was written just before. A writer who lists one content must
	// see one of the two, and a second reading finds the marker.
	if err == nil && start != "" {
		w.flat = true
		err = w.walk(ctx, dir, start, seen)
	}
	if err != nil || len(w.unreadable) == 0 {
		return coded(err)
	}
	first := slices.Min(slices.Collect(maps.Keys(w.unreadable)))
	return errcode.Wrap(errcode.Of(w.unreadable[first]), w.unreadable,
		"some of the store's folders cannot be read, and were passed over; check their owner and mode, and that no link leads out of the store")
}

// A walker is the state of one listing.
type walker struct {
	root  *os.Root
	yield func(store.Info) bool
	flat  bool // do not enter folders

	ancestors  []os.FileInfo // the folders being read, so that a link to one of them is not followed
	unreadable store.UnreadableFolders
}

// walk yields the files in and below dir, which is empty or ends in a slash,
// whose name in dir begins with start. Unless seen is nil, it passes over the names
// in it and adds those of dir's files. It fails if dir itself cannot be read.
func (w *walker) walk(ctx context.Context, dir, start string, seen map[string]bool) error {
	sub, err := w.root.OpenRoot(dir + ".")
	if err != nil {
		return unlessMissing(err)
	}
	defer sub.Close()
	f, err := sub.Open(".")
	if err != nil {
		return unlessMissing(err)
	}
	defer f.Close()
	self, err := f.Stat()
	if err != nil || slices.ContainsFunc(w.ancestors, func(a os.FileInfo) bool { return os.SameFile(a, self) }) {
		return err
	}
	w.ancestors = append(w.ancestors, self)
	defer func() { w.ancestors = w.ancestors[:len(w.ancestors)-1] }()

	for ctx.Err() == nil {
		names, err := f.Readdirnames(1024)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return unlessMissing(err)
		}
		for _, name := range names {
			if !strings.HasPrefix(name, start) || seen[name] || dir+name == tempDir {
				continue
			}
			fi, err := sub.Lstat(name)
			if err == nil {
				if seen != nil && fi.Mode().IsRegular() {
					seen[name] = true
				}
				err = w.visit(ctx, dir+name, fi)
			}
			if err := unlessMissing(err); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// visit yields a file or walks a folder. It fails only if the whole listing must end.
func (w *walker) visit(ctx context.Context, name string, fi os.FileInfo) error {
	if fi.Mode().IsRegular() {
		if !w.yield(infoOf(name, fi)) {
			return errStopped
		}
		return nil
	}
	if w.flat || !fi.IsDir() && !w.linksToFolder(name) {
		return nil
	}
	err := w.walk(ctx, name+"/", "", nil)
	if err == nil || errors.Is(err, errStopped) || ctx.Err() != nil {
		return err
	}
	if len(w.unreadable) < maxUnreadable {
		w.unreadable[name+"/"] = coded(err)
	}
	return nil
}

// linksToFolder also says yes for a folder outside the root. Opening that fails,
// so that it is reported and not silently left out.
func (w *walker) linksToFolder(name string) bool {
	target, err := os.Stat(filepath.Join(w.root.Name(), name))
	return err == nil && target.IsDir() || errors.Is(err, os.ErrPermission)
}

// unlessMissing drops the error of something that is not there, or was deleted
// while it was being listed.
func unlessMissing(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
