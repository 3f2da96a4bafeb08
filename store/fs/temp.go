package fs

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"regexp"
	"time"

	"github.com/pannier/pannier/store"
)

// tempDir holds writes in progress. It is inside the root, so that it is on
// the same filesystem, and no key can name it.
const tempDir = ".tmp"

// newTempName returns the path of a temp file that has never been used.
func newTempName() string { return tempDir + "/" + rand.Text()[:26] }

// ownTempName matches the results of newTempName. The store may be a folder in
// which the user or another program has a .tmp of their own.
var ownTempName = regexp.MustCompile(`^\.tmp/[A-Z2-7]{26}$`)

// CleanTemp implements [store.TempCleaner]. It removes only files that are
// named as this package names them.
func (b *Backend) CleanTemp(ctx context.Context, before time.Time, dryRun bool) (int, error) {
	root, err := b.root(ctx)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	done := 0
	var failed error
	w := walker{root: root, flat: true, yield: func(info store.Info) bool {
		if !ownTempName.MatchString(info.Key) || !info.Modified.Before(before) {
			return true
		}
		if dryRun {
			done++
		} else if err := root.Remove(info.Key); err == nil {
			done++
		} else if !errors.Is(err, os.ErrNotExist) {
			failed = err
		}
		return true
	}}
	err = w.walk(ctx, tempDir+"/", "", nil)
	return done, coded(errors.Join(err, failed))
}
