package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A fitting is the part of a job that builds one request.
type fitting struct {
	*job
	Profile
	api     *dialect.API
	session string // under which it saves what it cuts; "" if it may not save

	documents []jsonindex.Value
	isBody    bool // the document is a whole request body, to which the host adds nothing
	found     *dialect.Found
	byteLimit int64 // 0 for none

	plans    []*plan // one for each slot that is sent, in the order of the text
	passages []*cutPassage
	outcome  cut.Outcome
}

// fitAll fits each request of a batch, or else the whole input as one.
func (j *job) fitAll(ctx context.Context, o RestoreOptions) error {
	o.Profile = new(o.Profile.clone()) // the caller may change its own meanwhile
	if err := cmp.Or(ctx.Err(), o.Profile.validate(), j.useNotices()); err != nil {
		return err
	}
	requests := [][]jsonindex.Value{j.documents}
	bodies := dialect.Requests(j.documents)
	if bodies != nil {
		requests = slices.Collect(slices.Chunk(bodies, 1))
	}
	for _, documents := range requests {
		f, err := j.newFitting(o, documents, bodies != nil)
		if err != nil {
			return err
		}
		if err := f.fit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// newFitting finds what a request holds. The profile must be valid.
func (j *job) newFitting(o RestoreOptions, documents []jsonindex.Value, isBody bool) (*fitting, error) {
	found, err := find(documents, dialect.Calls{})
	if err != nil {
		return nil, err
	}
	f := &fitting{
		job: j, Profile: *o.Profile, api: dialect.APIs[string(o.Profile.API)], session: o.owner(),
		documents: documents, isBody: isBody, found: found, byteLimit: o.Profile.MaxRequestBytes,
	}
	if isBody {
		f.Profile = f.forModel(documents[0].Get("model").String())
	} else if f.byteLimit > 0 {
		f.byteLimit -= f.ReserveBytes
	}
	if !f.api.BindsThinking {
		found.Thinking = nil // no cut makes it invalid, so it is like any other part of its message
	}
	if f.session == "" && f.limitsTokens() && len(found.Results) > 0 {
		return nil, invalid("the profile limits tokens, and results that are cut must be saved under a session; give the restore a scope that may write")
	}
	return f, nil
}

// fit plans the request, and writes it to the job's revision.
func (f *fitting) fit(ctx context.Context) error {
	if err := f.settleAll(ctx); err != nil {
		return err
	}
	turns, before := f.layOutTurns(), f.revision

	// A log holds much that is not sent, so its own size says nothing of the request's.
	isSentWhole := f.isBody || len(f.documents) == 1 && f.found.Unsent == nil
	for tries := 0; ; tries++ {
		f.revision, f.outcome = before, cut.Walk(turns, f.limits())
		size := f.outcome.Total[cut.Bytes]
		if isSentWhole && f.byteLimit > 0 {
			f.makeWayForPresent(size)
		}
		if err := f.write(ctx); err != nil {
			return err
		}
		if isSentWhole {
			added := jsonindex.Outermost(f.edits[len(before.edits):])
			f.edits, size = f.edits[:len(before.edits)+len(added)], int64(len(f.documents[0].Raw()))+jsonindex.Growth(added)
		}
		if !exceeds(size, f.byteLimit) {
			break
		}
		// The walk goes by references, and a few things turn out larger than those say.
		// The last turn is charged with the difference, and the walk is made again.
		unforeseen := size - f.outcome.Total[cut.Bytes]
		if unforeseen <= 0 || tries == 3 {
			return invalid("the conversation's text alone makes a request of %d bytes, and the limit is %d; %s", size, f.byteLimit, f.advice())
		}
		turns[len(turns)-1].Fixed[cut.Bytes] += unforeseen
	}
	f.saveInline(ctx)
	f.reportTokens()
	return ctx.Err()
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

// layOutTurns measures what each turn added to the request, for the walk.
func (f *fitting) layOutTurns() []cut.Turn {
	turns := make([]cut.Turn, f.found.Turns)
	apart := slices.Clone(f.found.Unsent) // the values that are left out of their message's size
	type placed struct {
		offset, turn int
		item         *cut.Item
	}
	var items []placed
	for _, p := range f.plans {
		if f.found.IsPast(p.Block) {
			continue
		}
		if p.state != remote {
			apart = append(apart, p.Data)
		}
		if p.isCuttable() {
			items = append(items, placed{p.Block.Offset(), p.Turn, &p.item})
		} else {
			turns[p.Turn].Fixed.Add(p.item.Whole)
		}
	}
	for _, r := range f.found.Results {
		switch turns[r.Turn].Results = r.Number; {
		case len(r.Pieces) == 0 || f.found.IsPast(r.Pieces.First()):
		case r.ForProgram: // the provider counts its bytes, but the model never reads it
			apart = append(apart, r.Pieces.Values()...)
			turns[r.Turn].Fixed[cut.Bytes] += int64(r.Pieces.Size())
		default:
			for _, p := range f.cuttable(r) {
				apart = append(apart, p.Values()...)
				f.passages, items = append(f.passages, p), append(items, placed{p.First().Offset(), r.Turn, &p.item})
			}
		}
	}
	for _, b := range f.found.Thinking {
		apart = append(apart, b.Value)
		turns[b.Turn].Thinking.Add(f.measure(b.Value, nil))
	}
	slices.SortStableFunc(items, func(a, b placed) int { return cmp.Compare(a.offset, b.offset) })
	for _, p := range items {
		turns[p.turn].Items = append(turns[p.turn].Items, p.item)
	}

	sortByOffset(apart)
	for _, m := range f.found.Messages {
		turns[m.Turn].Fixed.Add(f.measure(m.Value, apart))
		turns[m.Turn].Fixed.Add(cut.Load{cut.Bytes: int64(len(",")), cut.Tokens: 3})
	}
	if f.isBody {
		for _, v := range dialect.Preamble(f.documents[0]) {
			turns[0].Fixed.Add(f.measure(v, apart))
		}
	}
	return turns
}

func (f *fitting) measure(v jsonindex.Value, apart []jsonindex.Value) cut.Load {
	size := dialect.Measure(v, apart)
	return cut.Load{cut.Bytes: size.Bytes, cut.Tokens: size.Tokens * f.api.TextPercent / 100}
}

// reportTokens records the request's tokens, and reports them if the profile limits them.
func (f *fitting) reportTokens() {
	tokens := f.outcome.Total[cut.Tokens]
	if f.tokens = max(f.tokens, tokens); !f.limitsTokens() || len(f.documents) == 0 {
		return
	}
	c := Change{Action: Counted, Tokens: tokens, Detail: fmt.Sprintf("the request has about %d tokens", tokens)}
	if exceeds(tokens, f.MaxTokens) {
		c.Action = Over
		c.Detail += fmt.Sprintf(", and what may not be cut is over the limit of %d by itself; compact the history", f.MaxTokens)
	}
	f.report(f.documents[0], c)
}
