package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/history/internal/pdfcheck"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
)

// StowOptions are a host's choices for [Store.Stow].
type StowOptions struct {
	// Namespace is the session that owns what is stowed. It is required unless
	// KeepText is set; with none, media belongs to the whole tenant.
	Namespace string

	// Threshold is the longest result that is left alone, in bytes. It is the spill
	// store's by default, and at least 1,024.
	Threshold int

	// KeepText leaves all tools' results where they are, however long. KeepTools does
	// so for the tools that it names, and KeepCalls for the calls with those ids.
	//
	// A result that the model's own code reads is always kept, and most results do not
	// name their tool. If the call is not in the document, pass its id in KeepCalls.
	KeepText  bool
	KeepTools []string
	KeepCalls []string
}

// historyTypes are files that providers take, and that an upload would seldom mean.
var historyTypes = []string{"image/heic", "image/heif", "text/plain"}

// Stow stores a document's inline media and replaces each with a reference, and
// spills each tool's result that is over the threshold and replaces it with a
// notice. What users and the model wrote is never spilled.
//
// Nothing is lost. Whatever is large and stays is reported as [Inline]. That includes
// what could not be stored because the store is unavailable, which costs the call
// about two seconds. A restore still gives the model only the notice of such a result,
// and stowing the document again later finishes the job. Any other failure of the
// store fails the call. Stowing a stowed document changes nothing and makes no request.
//
// A document that is not JSON, or is past a limit, is MESSAGE_INVALID.
func (s *Store) Stow(ctx context.Context, doc []byte, o StowOptions) (*Document, error) {
	in, err := parse(doc)
	if err != nil {
		return nil, err
	}
	return s.stow(ctx, in, o)
}

// A stowing is a job of [Store.Stow].
type stowing struct {
	*job
	StowOptions
	noticeBytes int

	// explained holds the long values that were changed, reported or kept on purpose.
	explained []jsonindex.Value
}

func (s *Store) stow(ctx context.Context, in *input, o StowOptions) (*Document, error) {
	if _, err := spill.NewScope(o.Namespace); err != nil && !o.KeepText {
		return nil, err
	}
	if s.spills == nil {
		return nil, errNoStore("spill")
	}
	if o.Threshold = cmp.Or(o.Threshold, s.spills.Limits().Threshold); o.Threshold < 1<<10 {
		return nil, errcode.New(errcode.SpillBadRequest, "the threshold is %d bytes, and must be at least 1024", o.Threshold)
	}
	ctx, begun, err := s.begin(ctx, in, o.Namespace)
	if err != nil {
		return nil, err
	}
	found, err := find(in.documents, in.calls)
	if err != nil {
		return nil, err
	}
	j := &stowing{job: begun, StowOptions: o, noticeBytes: s.spills.Limits().NoticeBytes}
	if err := j.stowMedia(ctx, slotsOf(found)); err != nil {
		return nil, err
	}
	if err := j.stowResults(ctx, found.Results); err != nil {
		return nil, err
	}
	j.reportUnexplained()
	return j.document(), nil
}

// stowMedia stores the inline media, and replaces each with its reference.
func (j *stowing) stowMedia(ctx context.Context, slots []*slot) error {
	err := j.checkInline(ctx, slots, historyTypes, func(ctx context.Context, at *slot) error {
		// A reference need not give its pages, so a build with no parser can stow a PDF too.
		if err := j.countPages(ctx, at); err != nil && !errors.Is(err, pdfcheck.ErrNoParser) {
			return err
		}
		err := at.checked.save(ctx)
		if errors.Is(err, errcode.StoreUnavailable) {
			at.fault, err = err, nil
		}
		at.checked = nil // so that the decoded bytes can be freed
		return err
	})
	if err != nil {
		return err
	}
	for _, at := range slots {
		if j.explain(at.Data); at.fault != nil {
			j.report(at.Block, at.faulted(Inline))
		} else if at.state == inline {
			j.edit(at.Data.Replace(dialect.Quote(formatReference(at.reference))))
			j.report(at.Block, Change{Action: Stowed, ID: at.ID, Detail: fmt.Sprintf("%s, %d bytes", at.MediaType, at.Bytes)})
		}
	}
	return nil
}

// explain spares the strings in a value from [stowing.reportUnexplained].
func (j *stowing) explain(v jsonindex.Value) {
	if len(v.Raw()) > j.Threshold {
		j.explained = append(j.explained, v)
	}
}

// reportUnexplained reports each long string that is not in an explained value, so
// that an unknown format is never missed in silence.
func (j *stowing) reportUnexplained() {
	explained := j.explained
	sortByOffset(explained)
	for _, document := range j.documents {
		if len(document.Raw()) <= j.Threshold {
			continue
		}
		for text := range document.Strings() {
			for len(explained) > 0 && explained[0].End() <= text.Offset() {
				explained = explained[1:]
			}
			if len(text.Raw()) > j.Threshold+len(`""`) && (len(explained) == 0 || explained[0].Offset() > text.Offset()) {
				j.report(text, Change{Action: Inline, Detail: fmt.Sprintf(
					"a string of %d bytes is neither media nor the result of a host's tool in a known format", len(text.Raw()))})
			}
		}
	}
}

func sortByOffset(values []jsonindex.Value) {
	slices.SortFunc(values, func(a, b jsonindex.Value) int { return cmp.Compare(a.Offset(), b.Offset()) })
}
