package history

import (
	"context"
	"slices"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/request/dialect"
	"github.com/pannier/pannier/internal/request/plan"
	"github.com/pannier/pannier/message"
)

// A request is a part of the input that goes to the model at once.
type request struct {
	places []*place
	size   int64
	whole  bool // the host adds nothing to it, so no bytes are reserved
}

// divide returns each request of a batch, or else the whole input as one.
func divide(documents []jsonindex.Value, places []*place, size int64) []request {
	bodies := dialect.Requests(documents)
	if len(bodies) < 2 {
		return []request{{places, size, len(bodies) == 1}}
	}
	requests := make([]request, len(bodies))
	for i, body := range bodies {
		n := 0
		for n < len(places) && (i == len(bodies)-1 || places[n].Block.Offset() < bodies[i+1].Offset()) {
			n++
		}
		requests[i], places = request{places[:n], int64(len(body.Raw())), true}, places[n:]
	}
	return requests
}

func (s *Store) fitAll(ctx context.Context, profile message.Profile, requests []request) ([]revision, error) {
	limits, err := plan.LimitsOf(profile)
	if err != nil {
		return nil, err
	}
	var revisions []revision
	for _, r := range requests {
		fitted, err := s.fit(ctx, model{profile}, limits, r)
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, fitted...)
	}
	return revisions, nil
}

// fit settles the places that the planner cannot, and has it plan the rest.
func (s *Store) fit(ctx context.Context, m model, limits plan.Limits, r request) ([]revision, error) {
	if r.whole {
		limits.ReserveBytes = 0
	}
	places := slices.DeleteFunc(slices.Clone(r.places), func(p *place) bool { return p.Unsent })
	if err := checkInline(ctx, places, s.checkForModel); err != nil {
		return nil, err
	}

	var revisions []revision
	var planned []*place
	job := plan.Request{Limits: limits, OtherBytes: r.size, NoteDamage: true}
	for _, p := range places {
		slot := plan.Slot{Ref: p.Ref, Name: admission.CleanName(p.Name), Inline: p.content, Remote: p.remoteKind(), Turn: p.Turn}
		if outcome := m.refusal(p, slot); outcome.Action == plan.Noted {
			note := m.revision(p, outcome)
			revisions = append(revisions, note)
			job.OtherBytes += jsonindex.Growth(note.edits)
			continue
		}
		written := int64(len(p.Block.Raw()))
		slot.QuoteText = m.textFile(p) != nil
		slot.Size = func(o plan.Outcome) int64 { return written + jsonindex.Growth(m.edits(p, o)) }
		job.Slots, planned = append(job.Slots, slot), append(planned, p)
		job.OtherBytes -= written
		p.planned = true
	}
	outcomes, err := s.planner.Plan(ctx, job)
	if err != nil {
		return nil, err
	}
	for i, p := range planned {
		revisions = append(revisions, m.revision(p, outcomes[i]))
	}
	return revisions, nil
}
