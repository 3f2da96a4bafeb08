package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// A fitting is the building of one request.
type fitting struct {
	*Store
	*input
	Profile
	api     *dialect.API
	session string // under which it saves what it cuts, if it may save

	documents []jsonindex.Value
	found     *dialect.Found
	byteLimit int64 // 0 for none

	plans    []*plan // one for each slot that is sent, in the order of the text
	passages []*cutPassage
	turns    []cut.Turn
	outcome  cut.Outcome

	drafts []spill.Draft // of the passages that are cut
}

// fitAll fits each request of a batch, or else the whole input as one. It also returns
// the plans of the last. If names is not nil, it has the name of each slot's file.
func (s *Store) fitAll(ctx context.Context, in *input, o RestoreOptions, names []string) (*Document, []*plan, error) {
	profile := o.Profile.clone()
	if err := cmp.Or(ctx.Err(), profile.validate()); err != nil {
		return nil, nil, err
	}
	ctx = store.WithPatience(ctx, store.TurnPatience)
	s, err := s.forSession(o.Scope.Session())
	if err != nil {
		return nil, nil, err
	}
	in, drafts, err := s.withNotices(in)
	if err != nil {
		return nil, nil, err
	}
	requests := [][]jsonindex.Value{in.documents}
	bodies := dialect.Requests(in.documents)
	if bodies != nil {
		requests = slices.Collect(slices.Chunk(bodies, 1))
	}

	session := o.Scope.Session()
	if o.ReadOnly {
		session = ""
	}

	var f *fitting
	var revisions []revision
	var tokens int64
	for _, documents := range requests {
		f = &fitting{Store: s, input: in, Profile: profile, api: dialect.APIs[string(profile.API)], session: session, documents: documents}
		revised, err := f.fit(ctx, bodies != nil, names)
		if err != nil {
			return nil, nil, err
		}
		revisions, drafts, tokens = append(revisions, revised...), append(drafts, f.drafts...), max(tokens, f.tokens())
	}
	if drafts != nil && session != "" {
		// The turn goes on in an outage, since the log still has it all. Any other
		// failure would not pass by itself.
		if err := s.spills.SaveDrafts(ctx, session, drafts...); errors.Is(err, errcode.StoreUnavailable) {
			revisions = append(revisions, unsaved(in.documents[0], err))
		} else if err != nil {
			return nil, nil, err
		}
	}
	d := in.revise(append(revisions, s.renew(ctx, in, o.Scope)...))
	if limit := cmp.Or(o.MaxBytes, MaxBytes); d.Size() > limit {
		return nil, nil, errTooLarge(d.Size(), limit)
	}
	d.tokens = tokens
	return d, f.plans, nil
}

// fit finds what a request holds, plans it, and returns the revisions that write it.
func (f *fitting) fit(ctx context.Context, isBody bool, names []string) (revisions []revision, err error) {
	if f.byteLimit = f.MaxRequestBytes; isBody {
		f.Profile = f.forModel(f.documents[0].Get("model").String())
	} else if f.byteLimit > 0 {
		f.byteLimit -= f.ReserveBytes
	}
	if f.found, err = f.find(f.documents); err != nil {
		return nil, err
	}
	if f.session == "" && f.MaxTokens+f.ResultTokens > 0 && len(f.found.Results) > 0 {
		return nil, invalid("the profile limits tokens, and results that are cut must be saved under a session; give the restore a scope that may write")
	}
	for i, name := range names {
		f.found.Slots[i].Name = name
	}
	if err := f.settleAll(ctx); err != nil {
		return nil, err
	}
	f.layOutTurns(isBody)

	// The walk goes by references, and a few things turn out larger than those let it
	// know. If that takes the request over its limit, the last turn bears the difference.
	isExact := isBody || len(f.documents) == 1 && f.found.Unsent == nil // a log holds much that is not sent
	for tries := 0; ; tries++ {
		f.outcome = cut.Walk(f.turns, f.limits())
		size := f.outcome.Total[cut.Bytes]
		if isExact && f.byteLimit > 0 {
			f.makeWayForPresent(size)
		}
		if revisions, err = f.write(ctx); err != nil {
			return nil, err
		}
		if isExact {
			size = int64(len(f.documents[0].Raw())) + jsonindex.Growth(editsOf(revisions))
		}
		if !exceeds(size, f.byteLimit) {
			break
		}
		if unforeseen := size - f.outcome.Total[cut.Bytes]; unforeseen > 0 && tries < 3 {
			f.turns[len(f.turns)-1].Fixed[cut.Bytes] += unforeseen
			continue
		}
		return nil, invalid("the conversation's text alone makes a request of %d bytes, and the limit is %d; %s", size, f.byteLimit, f.advice())
	}
	return slices.Concat(revisions, f.saveInline(ctx), f.estimate()), ctx.Err()
}

func (f *fitting) advice() string {
	if f.session == "" && len(f.found.Results) > 0 {
		return "restore as a session that may write, so that tools' results can be cut, or compact the history"
	}
	return "compact the history"
}

func (f *fitting) limits() cut.Limits {
	l := cut.Limits{ResultTokens: f.ResultTokens, KeepResults: f.KeepResults, Step: f.DropStep, Max: cut.Load{
		cut.Images: int64(f.MaxImages), cut.Documents: int64(f.MaxDocuments), cut.Pages: int64(f.MaxPages), cut.DocumentBytes: f.MaxDocumentBytes,
		cut.Crowd: int64(f.ManyImages), cut.Bytes: f.byteLimit, cut.Tokens: f.MaxTokens,
	}}
	if f.PagesCountAsImages && f.MaxImages > 0 && f.MaxPages > 0 {
		l.Max[cut.ImagesAndPages] = int64(max(f.MaxImages, f.MaxPages))
	}
	return l
}

// isPast reports whether a value comes before the last compaction.
func (f *fitting) isPast(v jsonindex.Value) bool { return v.End() <= f.found.Compaction }

// layOutTurns measures what each turn added to the request, for the walk.
func (f *fitting) layOutTurns(isBody bool) {
	f.turns = make([]cut.Turn, f.found.Turns)
	apart := slices.Clone(f.found.Unsent) // what a message's own size leaves out
	type placed struct {
		offset, turn int
		item         *cut.Item
	}
	var items []placed
	for _, p := range f.plans {
		if f.isPast(p.Block) {
			continue
		}
		if p.state != remote {
			apart = append(apart, p.Data)
		}
		if p.isCuttable() {
			items = append(items, placed{p.Block.Offset(), p.Turn, &p.item})
		} else {
			f.turns[p.Turn].Fixed.Add(p.item.Whole)
		}
	}
	for _, r := range f.found.Results {
		f.turns[r.Turn].Results = r.Number
		if len(r.Pieces) == 0 || f.isPast(r.Pieces[0].Value) {
			continue
		}
		if r.ForProgram { // the provider counts its bytes, but the model never reads it
			for _, piece := range r.Pieces {
				apart = append(apart, piece.Value)
				f.turns[r.Turn].Fixed[cut.Bytes] += int64(len(piece.Value.Raw()))
			}
			continue
		}
		for _, p := range f.cuttable(r) {
			for _, piece := range p.passage {
				apart = append(apart, piece.Value)
			}
			f.passages, items = append(f.passages, p), append(items, placed{p.first().Offset(), r.Turn, &p.item})
		}
	}
	for _, b := range f.boundThinking() {
		apart = append(apart, b.Value)
		f.turns[b.Turn].Thinking.Add(f.measure(b.Value, nil))
	}
	slices.SortStableFunc(items, func(a, b placed) int { return cmp.Compare(a.offset, b.offset) })
	for _, p := range items {
		f.turns[p.turn].Items = append(f.turns[p.turn].Items, p.item)
	}

	sortByOffset(apart)
	for _, m := range f.found.Messages {
		if !f.isPast(m.Value) {
			f.turns[m.Turn].Fixed.Add(f.measure(m.Value, apart))
			f.turns[m.Turn].Fixed.Add(cut.Load{cut.Bytes: int64(len(",")), cut.Tokens: 3})
		}
	}
	if isBody {
		for _, v := range dialect.Preamble(f.documents[0]) {
			f.turns[0].Fixed.Add(f.measure(v, apart))
		}
	}
}

// boundThinking returns the thinking that is valid only while all before it is unchanged.
func (f *fitting) boundThinking() []dialect.Block {
	if !f.api.BindsThinking {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.found.Thinking), func(b dialect.Block) bool { return f.isPast(b.Value) })
}

func (f *fitting) measure(v jsonindex.Value, apart []jsonindex.Value) cut.Load {
	size := dialect.Measure(v, apart)
	return cut.Load{cut.Bytes: size.Bytes, cut.Tokens: size.Tokens * f.api.TextPercent / 100}
}

func (f *fitting) tokens() int64 { return f.outcome.Total[cut.Tokens] }

// estimate reports the request's tokens, if the profile limits them.
func (f *fitting) estimate() []revision {
	if f.MaxTokens+f.ResultTokens == 0 || len(f.documents) == 0 {
		return nil
	}
	c := Change{Action: Counted, Tokens: f.tokens(), Detail: fmt.Sprintf("the request has about %d tokens", f.tokens())}
	if exceeds(f.tokens(), f.MaxTokens) {
		c.Action = Over
		c.Detail += fmt.Sprintf(", and what may not be cut is over the limit of %d by itself; compact the history", f.MaxTokens)
	}
	return []revision{{of: f.documents[0], change: c}}
}
