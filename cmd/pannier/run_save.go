package main

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/preview"
	"github.com/pannier/pannier/spill"
)

const (
	minNoticeBytes = 1 << 10

	// Once the command has ended, the store gets uploadTime and a second for each
	// MiB, or uploadTimeAfterSignal if the user asks to stop.
	uploadTime            = 20 * time.Second
	uploadTimeAfterSignal = 5 * time.Second
)

// saveOutput reads a command's long output to its end, saves what it can, and
// returns the notice. The command never waits for the store.
func (a *app) saveOutput(ctx context.Context, child *process.Command, text io.Reader, o runOptions) ran {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var ref spill.Ref
	var saveErr error
	toSave, copied := io.Pipe()
	saved := make(chan struct{})
	go func() {
		defer close(saved)
		ref, saveErr = a.saveStart(ctx, toSave, o)
	}()
	seen := &preview.Builder{HeadPercent: o.limits.HeadPercent}
	_, _ = io.Copy(copied, io.TeeReader(text, seen)) // fails once saveStart wants no more
	copied.Close()
	_, _ = io.Copy(seen, text)
	end := child.Wait()

	defer time.AfterFunc(uploadTime+time.Duration(seen.Size()>>20)*time.Second, cancel).Stop()
	select {
	case <-saved:
	case <-child.Stopped():
		defer time.AfterFunc(uploadTimeAfterSignal, cancel).Stop()
		<-saved
	}

	result := ran{Status: end.Status}
	heading := end.String()
	if child.LeftBehind() {
		heading += " A process that it started is still running, and what that prints is not kept."
	}
	budget := cmp.Or(o.limits.NoticeBytes, min(defaultNoticeBytes, max(minNoticeBytes, int(o.threshold))))
	if saveErr == nil {
		result.Spill, result.Text = &ref, a.savedNotice(seen, budget, heading, ref)
		return result
	}
	if errcode.Of(saveErr) == "" {
		saveErr = errcode.Wrap(errcode.StoreUnavailable, saveErr, "the store did not take the output in time")
	}
	a.report(saveErr)
	result.Text = unsavedNotice(seen, budget, heading, errcode.Of(saveErr))
	return result
}

// saveStart saves as much of text as the limit allows. It closes text as soon as
// it needs no more, so that the writer does not wait for the upload.
func (a *app) saveStart(ctx context.Context, text io.ReadCloser, o runOptions) (spill.Ref, error) {
	defer text.Close()
	backend, err := a.backend(ctx)
	if err != nil {
		return spill.Ref{}, err
	}
	spills, err := a.spillsIn(backend, o.limits)
	if err != nil {
		return spill.Ref{}, err
	}
	a.startDailySweep(ctx, backend)
	return spills.Save(ctx, o.ns, io.MultiReader(io.LimitReader(text, spills.Limits().MaxBytes), closeOnRead{text}))
}

// A closeOnRead is an empty reader that closes something when it is reached.
type closeOnRead struct{ io.Closer }

func (c closeOnRead) Read([]byte) (int, error) { return 0, cmp.Or(c.Close(), io.EOF) }
