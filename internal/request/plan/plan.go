package plan

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/pannier/pannier/errcode"
)

// A Request describes a model request to the planner.
type Request struct {
	Limits Limits
	Slots  []Slot // oldest first

	// OtherBytes is the size of all that lies outside the slots.
	OtherBytes int64

	// NoteDamage turns an attachment that fails verification into a note.
	NoteDamage bool
}

// A job is the planning of one request.
type job struct {
	*Planner
	Limits
	noteDamage bool

	candidates []candidate // newest first
	room       int64       // the bytes that are left while every candidate is a note

	renewalFailed atomic.Bool
}

// A candidate is a slot whose attachment the model could take.
type candidate struct {
	Slot
	index       int     // in the request's slots
	dropped     Outcome // the note that stands for it if there is no room
	droppedSize int64
	share       int64 // the most base64 that its message leaves an image; 0 for no limit
}

// cost returns the bytes that an outcome takes beyond those of the dropped note.
func (c *candidate) cost(o Outcome) int64 { return c.Size(o) - c.droppedSize }

// Plan returns an outcome for each slot, such that the request is within its
// limits. Newer attachments take precedence over older ones. It renews the stored
// ones. It fails with MESSAGE_INVALID if the request is too large even without
// attachments.
func (p *Planner) Plan(ctx context.Context, r Request) ([]Outcome, error) {
	j := &job{Planner: p, Limits: r.Limits, noteDamage: r.NoteDamage}
	limit := j.requestBytes()
	if r.OtherBytes > limit {
		return nil, errTextTooLong(r.OtherBytes, limit)
	}

	// The request is first measured with a note in every slot. The bytes that
	// this leaves are the room for attachments.
	outcomes, size := make([]Outcome, len(r.Slots)), r.OtherBytes
	for i, s := range slices.Backward(r.Slots) {
		note, refused := j.refuse(s)
		if !refused {
			note = s.droppedNote()
		}
		noteSize := s.Size(note)
		outcomes[i], size = note, size+noteSize
		if !refused {
			j.candidates = append(j.candidates, candidate{Slot: s, index: i, dropped: note, droppedSize: noteSize})
		}
	}
	j.room = limit - size

	chosen, err := j.choose(ctx)
	if err != nil {
		return nil, err
	}
	for i, o := range chosen {
		outcomes[j.candidates[i].index] = o
		size += j.candidates[i].cost(o)
	}
	if size > limit {
		return nil, errTextTooLong(size, limit)
	}
	j.renewSlots(ctx, r.Slots)
	return outcomes, nil
}

func errTextTooLong(size, limit int64) error {
	return errcode.New(errcode.MessageInvalid, "the conversation's text alone makes a request of %d bytes, and the limit is %d; compact the history", size, limit)
}

// refuse returns the note for an attachment whose reference already shows that
// the model cannot take it.
func (j *job) refuse(s Slot) (note Outcome, refused bool) {
	switch mediaType := s.Ref.MediaType; {
	case s.isImage() && len(j.ImageTypes) == 0:
		return s.Note("this model cannot see images", ReasonNoVision), true
	case s.isImage() || s.Remote != 0 || j.inlines(mediaType):
		return Outcome{}, false
	case !j.takesDocument(mediaType):
		return s.Note("this model does not take files of this type", ReasonType), true
	case !IsText(mediaType) && base64Bytes(s.Ref.Bytes) > j.oneDocumentBytes():
		return s.tooLargeNote(), true
	}
	return Outcome{}, false
}

// choose returns the outcomes of the first candidates. The rest are dropped. It
// decides whether the request has so many images that ManyMaxSide applies.
func (j *job) choose(ctx context.Context) ([]Outcome, error) {
	j.shareRoom()
	var most tally
	for _, c := range j.candidates {
		if c.isImage() {
			most.images++
		} else {
			most.documents++
		}
	}
	most.images = within(most.images, j.MaxImages)
	side := within(math.MaxInt, j.MaxSide)
	if !j.isMany(most) {
		return j.fill(ctx, side, math.MaxInt)
	}
	small, err := j.fill(ctx, min(side, j.ManyMaxSide), math.MaxInt)
	if err != nil || j.isMany(count(small)) {
		return small, err
	}
	// So many became notes that the lower limit may not apply after all. Full
	// sizes are better, unless they cost an attachment its place.
	full, err := j.fill(ctx, side, j.ManyImages)
	if a, b := count(small), count(full); err != nil || !j.isMany(b) && b.images >= a.images && b.documents >= a.documents {
		return full, err
	}
	return small, nil
}

func count(outcomes []Outcome) (t tally) {
	for _, o := range outcomes {
		t = t.plus(o)
	}
	return t
}
