package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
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

// A stowing is one call's work on one input.
type stowing struct {
	*Store
	*input
	StowOptions
	noticeBytes int
}

func (s *Store) newStowing(in *input, o StowOptions) (*stowing, error) {
	if _, err := spill.NewScope(o.Namespace); err != nil && !o.KeepText {
		return nil, err
	}
	if s.spills == nil {
		return nil, errNoStore("spill")
	}
	if o.Threshold = cmp.Or(o.Threshold, s.spills.Limits().Threshold); o.Threshold < 1<<10 {
		return nil, errcode.New(errcode.SpillBadRequest, "the threshold is %d bytes, and must be at least 1024", o.Threshold)
	}
	session, err := s.forSession(o.Namespace)
	return &stowing{session, in, o, s.spills.Limits().NoticeBytes}, err
}

func (s *Store) stow(ctx context.Context, in *input, o StowOptions) (*Document, error) {
	ctx = store.WithPatience(ctx, store.TurnPatience)
	job, err := s.newStowing(in, o)
	if err != nil {
		return nil, err
	}
	found, err := in.find(in.documents)
	if err != nil {
		return nil, err
	}
	revisions, err := job.media(ctx, slotsOf(found))
	if err != nil {
		return nil, err
	}
	spilled, explained, err := job.results(ctx, found.Results)
	if err != nil {
		return nil, err
	}
	for i := range found.Slots {
		explained = append(explained, found.Slots[i].Data)
	}
	revisions = append(revisions, spilled...)
	return in.revise(append(revisions, job.leftInline(explained)...)), nil
}

// media stores the inline media, and returns the references that replace it.
func (j *stowing) media(ctx context.Context, slots []*slot) (revisions []revision, err error) {
	err = j.checkInline(ctx, j.input, slots, historyTypes, func(ctx context.Context, at *slot) error {
		err := at.save(ctx)
		if errors.Is(err, errcode.StoreUnavailable) {
			at.fault, err = err, nil
		}
		at.content, at.save = attachment.Content{}, nil // so that the decoded bytes can be freed
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, at := range slots {
		if at.fault != nil {
			revisions = append(revisions, revision{of: at.Block, change: at.faulted(Inline)})
		} else if at.state == inline {
			revisions = append(revisions, revision{
				of: at.Block, edits: []jsonindex.Edit{at.Data.Replace(dialect.Quote(formatReference(at.reference)))},
				change: Change{Action: Stowed, ID: at.ID, Detail: fmt.Sprintf("%s, %d bytes", at.MediaType, at.Bytes)},
			})
		}
	}
	return revisions, nil
}

// leftInline reports each long string that is not in one of the explained values, so
// that a format which is not known is never missed in silence.
func (j *stowing) leftInline(explained []jsonindex.Value) (revisions []revision) {
	explained = slices.DeleteFunc(explained, func(v jsonindex.Value) bool { return len(v.Raw()) <= j.Threshold })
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
				revisions = append(revisions, revision{of: text, change: Change{Action: Inline, Detail: fmt.Sprintf(
					"a string of %d bytes is neither media nor the result of a host's tool in a known format", len(text.Raw()))}})
			}
		}
	}
	return revisions
}

func sortByOffset(values []jsonindex.Value) {
	slices.SortFunc(values, func(a, b jsonindex.Value) int { return cmp.Compare(a.Offset(), b.Offset()) })
}
