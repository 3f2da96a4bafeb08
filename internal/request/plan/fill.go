package plan

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// parallelLoads is the number of a request's attachments that are fetched at once.
const parallelLoads = 16

// A filling is one attempt to put candidates into the request, newest first.
type filling struct {
	*job
	side, maxImages int // limits for this attempt, on top of the request's own

	chosen        []Outcome // of the first candidates
	held          tally
	left          int64 // bytes
	documentsFull bool  // a document was dropped, so all older ones are too
}

// fill returns the outcomes of as many of the first candidates as there are
// bytes for.
func (j *job) fill(ctx context.Context, side, maxImages int) ([]Outcome, error) {
	empty := filling{job: j, side: side, maxImages: maxImages, left: j.room}
	f := empty
	err := f.run(ctx)
	if newest := firstTurn(j.candidates); err == nil && len(f.chosen) < len(newest) {
		// Shares go by the originals' sizes, and some conversions came out larger.
		// Equal shares fit whatever the sizes are.
		j.shareEqually(newest)
		f = empty
		err = f.run(ctx)
	}
	f.dropInSteps()
	return f.chosen, err
}

// run loads candidates in waves that are likely to fit, so that the old part of
// a long history is never fetched.
func (f *filling) run(ctx context.Context) error {
	for len(f.chosen) < len(f.candidates) {
		wave, err := f.loadWave(ctx, f.nextWave())
		if err != nil {
			return err
		}
		for _, l := range wave {
			c := &f.candidates[len(f.chosen)]
			switch {
			case f.noneLeft(c):
				l.outcome = c.dropped
			case l.damage != nil:
				return l.damage
			}
			if !f.add(c, l.outcome) {
				return nil
			}
		}
	}
	return nil
}

// add puts an outcome into the request, and returns false if the bytes have run out.
func (f *filling) add(c *candidate, o Outcome) bool {
	tooLarge := c.cost(o) > max(f.left, 0)
	// A document cannot shrink. One that is too large is dropped alone if it is
	// in the newest message, so that the message's images keep their places.
	if o.isDocument() && !f.allowsDocuments(f.held.plus(o)) || !c.isImage() && tooLarge && c.Turn == f.candidates[0].Turn {
		o, f.documentsFull = c.dropped, true
	} else if tooLarge {
		return false
	}
	f.chosen, f.held, f.left = append(f.chosen, o), f.held.plus(o), f.left-c.cost(o)
	return true
}

func (f *filling) imagesWanted() int {
	return min(f.imagesLeft(f.held), f.maxImages-f.held.images)
}

// noneLeft reports whether the request takes no more attachments of c's kind.
func (f *filling) noneLeft(c *candidate) bool {
	if c.isImage() {
		return f.imagesWanted() <= 0
	}
	return f.documentsFull
}

// nextWave returns the next candidates whose references suggest that they will
// fit. There is at least one.
func (f *filling) nextWave() []candidate {
	rest := f.candidates[len(f.chosen):]
	left, images := f.left, f.imagesWanted()
	for i := range rest {
		c := &rest[i]
		if f.noneLeft(c) {
			continue
		}
		left -= within(f.expectedBytes(c), c.share)
		if c.isImage() {
			images--
		}
		if i > 0 && (left < 0 || c.isImage() && images < 0) {
			return rest[:i]
		}
	}
	return rest
}

// loaded is what loading a candidate gave. Damage does not stop the wave, so
// that timing never decides which error the caller gets.
type loaded struct {
	outcome Outcome
	damage  error
}

// loadWave loads at least the first candidate. It stops early if conversions
// come out larger than their originals and use up the bytes.
func (f *filling) loadWave(ctx context.Context, wave []candidate) ([]loaded, error) {
	results := make([]loaded, len(wave))
	var spent atomic.Int64
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelLoads)
	for i := range wave {
		c := &wave[i]
		if i > 0 && spent.Load() > max(f.left, 0) {
			return results[:i], g.Wait()
		}
		if f.noneLeft(c) {
			continue
		}
		g.Go(func() error {
			o, err := f.load(ctx, c, f.side)
			switch {
			case isDamage(err):
				results[i].damage = err
			case err != nil:
				return err
			default:
				results[i].outcome = o
				spent.Add(c.cost(o))
			}
			return nil
		})
	}
	return results, g.Wait()
}

// dropInSteps rounds the number of dropped candidates up to a multiple of
// DropStep. It drops nothing more from the newest message.
func (f *filling) dropInSteps() {
	kept := slices.IndexFunc(f.chosen, func(o Outcome) bool { return slices.Contains(o.Reasons, ReasonRequestFull) })
	if kept < 0 {
		kept = len(f.chosen)
	}
	newest := len(firstTurn(f.candidates))
	for f.DropStep > 1 && kept > newest && (len(f.candidates)-kept)%f.DropStep != 0 {
		kept--
		if c := &f.candidates[kept]; c.cost(f.chosen[kept]) > 0 {
			f.chosen[kept] = c.dropped
		}
	}
}
