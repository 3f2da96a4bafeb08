package spill

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/preview"
)

// Output is what a host logs, and gives the model, for a tool's output.
type Output struct {
	// Text is the output itself if Ref is nil and there was no error. Otherwise
	// it is a notice of at most NoticeBytes, in valid UTF-8 with no NUL, that
	// previews the output.
	Text string

	// Ref is set only if the output was saved.
	Ref *Ref
}

// Offload is the one call that a host's tool pipeline needs. Output at or under
// the threshold comes back untouched, and the store is not contacted. Longer
// output goes to [Store.Spill].
//
// Output.Text is fit to give the model even when there is an error. Output that cannot
// be saved is lost, so Offload waits for a store that is down as long as ctx lets it retry.
func (s *Store) Offload(ctx context.Context, ns string, output io.Reader) (Output, error) {
	start, output, err := peek(output, int64(s.limits.Threshold)+1)
	if err == nil && len(start) <= s.limits.Threshold {
		return Output{Text: string(start)}, nil
	}
	return s.Spill(ctx, ns, output)
}

// OffloadString is [Store.Offload] for output that is already in memory.
func (s *Store) OffloadString(ctx context.Context, ns, output string) (Output, error) {
	if len(output) <= s.limits.Threshold {
		return Output{Text: output}, nil
	}
	return s.Spill(ctx, ns, strings.NewReader(output))
}

// Spill saves output whatever its length, as [Store.Save] does, and returns the
// notice that replaces it: the locator, size and line count, a preview, and the
// tool call to make next. The same text always gives the same notice.
//
// If saving fails, the error comes with a notice that shows what it can, says
// that the rest was not kept, and holds no locator.
func (s *Store) Spill(ctx context.Context, ns string, output io.Reader) (Output, error) {
	o := s.observe(s.prepare(output))
	ref, err := s.save(ctx, ns, o, nil)
	// What a failure left unread is previewed if it is in memory. Other output may
	// never end, so only a start is read of it, and only if none was.
	if _, inMemory := output.(interface{ Len() int }); inMemory {
		o.drain()
	} else if o.seen.Size() == 0 {
		_, _ = io.CopyN(io.Discard, o, int64(s.limits.NoticeBytes))
	}
	return s.output(o, ref, explain(ctx, err))
}

// A Command describes the program whose output [Store.SpillCommand] saves.
type Command struct {
	// Ending is required. It is called once, when the output has ended and before
	// any request to the store, and may wait for the program. It returns the exit
	// status, or -1 if that is unknown, and a sentence that opens the notice.
	Ending func() (status int, words string)

	// Commands, unless it is nil, returns the end of the notice, in place of the
	// tool call to make next. It is called only if the output was saved, perhaps
	// more than once, and what it returns counts toward NoticeBytes.
	Commands func(Ref, Next) string
}

// Next says how a reader might best go on from a notice: from an offset or a
// line, or with a query.
type Next = preview.Next

// SpillCommand is [Store.Spill] for the output of a program that must never be
// held up or cut off. It reads the output to its end whatever fails, and only then
// contacts the store. Of output that is over the limit it saves the start, and the
// notice says so.
func (s *Store) SpillCommand(ctx context.Context, ns string, output io.Reader, c Command) (Output, error) {
	o := s.observe(s.prepare(output))
	o.commands = c.Commands
	end := sync.OnceFunc(func() {
		o.drain()
		o.status, o.ending = c.Ending()
	})
	ref, err := s.save(ctx, ns, io.LimitReader(o, s.limits.MaxBytes), end)
	end()
	return s.output(o, ref, explain(ctx, err))
}

// explain replaces the bare error of a context by its cause, if that has a code.
func explain(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && errcode.Of(err) == "" && errcode.Of(cause) != "" {
		return cause
	}
	return err
}
