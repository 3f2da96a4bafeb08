package spillfile

import (
	"context"

	"github.com/pannier/pannier/internal/base/ordered"
)

// A Chunk is a verified piece of text.
type Chunk struct {
	Text  []byte
	Found []int32 // what the stream's Scan returned for it
}

// A Scan looks through a chunk's text. It runs on the core that has just
// decompressed the chunk, and for several chunks at once.
type Scan func(text []byte) []int32

// A Stream returns consecutive chunks. Fetching overlaps with decompressing,
// verifying and scanning, which run a few chunks ahead of the caller.
type Stream struct {
	ctx      context.Context
	object   *Object
	scan     Scan
	frames   *frames
	next, to int
	queue    ordered.Queue[result]
	fetchErr error // returned once the chunks already queued have been taken
}

type result struct {
	Chunk
	err error
}

// Stream returns the chunks from up to but not including to, in at most one
// request. The scan may be nil. The caller closes the result.
func (o *Object) Stream(ctx context.Context, from, to int, scan Scan) *Stream {
	s := &Stream{ctx: ctx, object: o, scan: scan, next: from, to: to}
	s.frames, s.fetchErr = o.frames(ctx, from, to)
	return s
}

// Next returns the next chunk. It is called at most once for each chunk, and
// not after an error.
func (s *Stream) Next() (Chunk, error) {
	for s.fetchErr == nil && s.next < s.to && !s.queue.Full() {
		var frame []byte
		if frame, s.fetchErr = s.frames.read(); s.fetchErr == nil {
			i := s.next
			s.next++
			s.queue.Go(func() result { return s.decode(i, frame) })
		}
	}
	if s.queue.Len() == 0 {
		return Chunk{}, s.fetchErr
	}
	r := s.queue.Next()
	// A scan that is cancelled returns early with part of its findings.
	if err := s.ctx.Err(); err != nil {
		return Chunk{}, err
	}
	return r.Chunk, r.err
}

func (s *Stream) decode(i int, frame []byte) (r result) {
	if r.Text, r.err = s.object.decode(i, frame); r.err == nil && s.scan != nil {
		r.Found = s.scan(r.Text)
	}
	return r
}

// Close ends the request and waits for work in progress.
func (s *Stream) Close() {
	if s.frames != nil {
		s.frames.Close()
		s.frames = nil
	}
	s.queue.Drain()
}
