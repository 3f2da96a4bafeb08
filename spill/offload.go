package spill

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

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
	var start bytes.Buffer
	n, err := start.ReadFrom(io.LimitReader(output, int64(s.limits.Threshold)+1))
	if err != nil {
		output = failedReader{err}
	} else if n <= int64(s.limits.Threshold) {
		return Output{Text: start.String()}, nil
	}
	return s.Spill(ctx, ns, io.MultiReader(&start, output))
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
	o := s.newOutcome(output)
	if o.err = checkNamespace(ns); o.err == nil {
		o.ref, o.err = s.saveExactly(ctx, ns, o)
	} else {
		_, _ = io.CopyN(io.Discard, o, int64(s.limits.NoticeBytes)) // there is still a start to show
	}
	if _, inMemory := output.(*strings.Reader); inMemory {
		_, _ = io.Copy(io.Discard, o) // what a failure left unread can be previewed without waiting
	}
	return s.output(o.explained(ctx))
}

// A Command describes the program whose output [Store.SpillCommand] saves.
type Command struct {
	// Ending is called when the output has ended, before any request to the store.
	// It returns the exit status, or -1 if that is unknown, and a sentence that
	// opens the notice.
	Ending func() (status int, words string)

	// Commands, unless it is nil, returns the end of the notice, in place of the
	// tool call to make next.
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
	o := s.newOutcome(output)
	sp := s.newSpool()
	defer sp.Close()
	if o.err = checkNamespace(ns); o.err == nil {
		o.ref, o.err = encode(ctx, sp, ns, io.LimitReader(o, s.limits.MaxBytes), s.limits.MaxBytes)
	}
	_, _ = io.Copy(io.Discard, o) // this part is only previewed, so a failure to read it loses nothing
	o.status, o.ending = c.Ending()
	o.commands = c.Commands
	o.err = cmp.Or(o.err, ctx.Err())
	if o.err == nil {
		o.err = s.upload(ctx, o.ref.Locator, sp)
	}
	return s.output(o.explained(ctx))
}

// explained replaces the bare error of a context by its cause, if that has a code.
func (o *outcome) explained(ctx context.Context) *outcome {
	if cause := context.Cause(ctx); o.err != nil && errcode.Of(o.err) == "" && errcode.Of(cause) != "" {
		o.err = cause
	}
	return o
}

func (s *Store) output(o *outcome) (Output, error) {
	if o.err != nil {
		return Output{Text: s.notice(o)}, o.err
	}
	ref := o.ref // a copy, so that the preview's memory can be freed
	return Output{Text: s.notice(o), Ref: &ref}, nil
}
