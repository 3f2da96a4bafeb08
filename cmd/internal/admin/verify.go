package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

const (
	parallelReads = 16
	// maxOutage is how many reads in a row may find the store unavailable before
	// the rest are given up. Each has already been retried for seconds.
	maxOutage = 2 * parallelReads
)

var areas = []layout.Area{layout.Attachments, layout.Spills}

// A Verdict says what is wrong with an object.
type Verdict string

// The verdicts.
const (
	Damaged   Verdict = "damaged"   // readers find a sound copy instead
	Lost      Verdict = "lost"      // damaged, and readers find no sound copy
	Unchecked Verdict = "unchecked" // it, or the copies of a damaged one, could not be read
)

// A Problem is an object that is damaged or could not be read, or a folder that
// could not be listed.
type Problem struct {
	Verdict Verdict `json:"status"`
	Key     string  `json:"key"`
	Tenant  string  `json:"tenant,omitempty"`
	ID      string  `json:"id,omitempty"`
	// Locator is empty if nothing readable in the session's folder names the session.
	Locator   string `json:"locator,omitempty"`
	SoundCopy string `json:"soundCopy,omitempty"` // its key
	Reason    string `json:"reason"`
}

// A Summary counts objects, so content with three copies counts three times.
type Summary struct {
	Sound     store.Tally `json:"sound"`
	Damaged   int64       `json:"damaged"`
	Lost      int64       `json:"lost"`
	Unchecked int64       `json:"unchecked"`
	Expired   int64       `json:"expired"` // listed, but gone when read
	Foreign   int64       `json:"foreign"` // among the content, but not Pannier's
	Complete  bool        `json:"complete"`
}

// VerifyOptions say what [Verify] reads and whom it tells. The functions may be
// nil, and are never called concurrently.
type VerifyOptions struct {
	Tenant   layout.Tenant // all tenants if empty
	Problem  func(Problem)
	Progress func() // once for each object
}

// Verify reads back every attachment, spill and copy, and the policy. It keeps
// nothing per object, and changes nothing in the store.
//
// Its error is nil if everything was checked and readers can get it all, even
// if some objects are damaged. The summary is filled in whatever the error.
func Verify(ctx context.Context, b store.Backend, o VerifyOptions) (Summary, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	v := &verifier{backend: b, options: o, stop: stop}
	listErr := v.verifyAll(ctx)
	if err := cmp.Or(context.Cause(ctx), listErr); err != nil {
		return v.summary, err
	}
	if _, err := policy.Load(ctx, b); err != nil && !errors.Is(err, store.ErrNotFound) {
		if ctx.Err() != nil {
			return v.summary, ctx.Err()
		}
		v.report(Problem{Verdict: Unchecked, Key: layout.PolicyKey, Reason: err.Error()}, err)
	}
	v.summary.Complete = true
	switch {
	case v.summary.Lost > 0:
		return v.summary, errcode.New(v.lostCode,
			"damaged objects with no sound copy: %d; attach or save their content again, restore them from a backup, or erase them", v.summary.Lost)
	case v.summary.Unchecked > 0:
		return v.summary, errcode.New(v.uncheckedCode,
			"objects or folders that could not be checked: %d; deal with the reason given for each, and verify again", v.summary.Unchecked)
	}
	return v.summary, nil
}

type verifier struct {
	backend store.Backend
	options VerifyOptions
	stop    context.CancelCauseFunc

	mu                      sync.Mutex
	summary                 Summary
	lostCode, uncheckedCode errcode.Code
	outage                  int
}

// verifyAll verifies every base key and copy. It passes over markers, which hold no content.
func (v *verifier) verifyAll(ctx context.Context) error {
	var readers errgroup.Group
	readers.SetLimit(parallelReads)
	defer func() { _ = readers.Wait() }() // they report their own failures
	for _, area := range areas {
		prefix := area.Prefix()
		if v.options.Tenant != "" {
			prefix = v.options.Tenant.Prefix(area)
		}
		for info, err := range v.backend.List(ctx, prefix) {
			if folders, ok := errors.AsType[store.UnreadableFolders](err); ok {
				v.reportFolders(folders)
				break // everything else in the area has been listed
			}
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			switch key, ok := layout.Parse(info.Key); {
			case !ok:
				v.summary.Foreign++ // no other goroutine touches this field
			case key.Role != layout.Marker:
				readers.Go(func() error {
					v.verify(ctx, info, key)
					return nil
				})
			}
		}
	}
	return nil
}

func (v *verifier) verify(ctx context.Context, info store.Info, key layout.Key) {
	problem, err := v.examine(ctx, info.Key, key)
	if ctx.Err() != nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case problem != nil:
		v.report(*problem, err)
	case err != nil:
		v.summary.Expired++
	default:
		v.summary.Sound.Objects++
		v.summary.Sound.Bytes += info.Size
	}
	if v.options.Progress != nil {
		v.options.Progress()
	}
	if !errors.Is(err, errcode.StoreUnavailable) {
		v.outage = 0
	} else if v.outage++; v.outage == maxOutage {
		v.stop(err)
	}
}

func (v *verifier) reportFolders(folders store.UnreadableFolders) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		v.report(Problem{Verdict: Unchecked, Key: folder, Reason: folders[folder].Error()}, folders[folder])
	}
}

func (v *verifier) report(p Problem, err error) {
	switch p.Verdict {
	case Damaged:
		v.summary.Damaged++
	case Lost:
		v.summary.Lost++
		// Attachments take precedence, so that the code does not depend on timing.
		if p.ID != "" {
			v.lostCode = errcode.AttachmentDigestMismatch
		}
		v.lostCode = cmp.Or(v.lostCode, errcode.SpillDigestMismatch)
	case Unchecked:
		v.summary.Unchecked++
		v.uncheckedCode = cmp.Or(v.uncheckedCode, errcode.Of(err), errcode.StoreUnavailable)
	}
	if v.options.Problem != nil {
		v.options.Problem(p)
	}
}
