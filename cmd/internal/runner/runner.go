// Package runner puts a notice in the place of a command's long output. The notice
// ends with shell commands, for a model that has a shell and none of Pannier's tools.
package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/agent/unattended"
	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/redact"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

const (
	// DefaultThreshold is under the cuts that coding agents make in a command's
	// output, the lowest of which is at 8,192 characters.
	DefaultThreshold = 8000

	// tolerableBytes takes the place of the default threshold where a notice would
	// not help: if the output is a page of a spill, or if it could not be saved.
	tolerableBytes = 50_000

	// Once the output has ended, the store gets uploadTime and a second for each MiB.
	uploadTime = 20 * time.Second

	// stopTime is how long saving may take once a signal has asked for a stop.
	// Printing the result may take one more second.
	stopTime = 5 * time.Second
)

// Options say which output is long, and where it is saved.
type Options struct {
	// Threshold is the longest output that is left as it is. If it is nil,
	// [DefaultThreshold] applies.
	Threshold *int
	// SuccessThreshold, if it is higher, applies to a command whose status is 0.
	SuccessThreshold int

	Store     unattended.Store // opened only for long output
	Namespace string
	Limits    spill.Limits // its Threshold is not used, and its Redact also masks all that is printed
	Charset   string       // a valid name, or empty
}

// Check returns an error if a threshold or a limit is out of range.
func (o Options) Check() error {
	if min(o.baseThreshold(), o.SuccessThreshold) < 0 || max(o.baseThreshold(), o.SuccessThreshold) > 1<<30 {
		return errors.New("a threshold must be between 0 and 1 GiB")
	}
	_, err := o.spillsIn(unattended.Unopened)
	return err
}

func (o Options) spillsIn(backend store.Backend) (*spill.Store, error) {
	// The spill store keeps its notices within its threshold, which is at least 1 KiB.
	o.Limits.Threshold = max(o.baseThreshold(), o.Limits.NoticeBytes, 1<<10)
	return spill.New(backend, spill.Options{Tenant: o.Store.Tenant, Limits: o.Limits})
}

func (o Options) baseThreshold() int { return *cmp.Or(o.Threshold, new(DefaultThreshold)) }

// threshold returns the longest output of a command line that is left as it is.
func (o Options) threshold(command string, status int) int {
	n := o.baseThreshold()
	if o.Threshold == nil && readsSpill(command) {
		n = tolerableBytes
	}
	if status == 0 {
		return max(n, o.SuccessThreshold)
	}
	return n
}

// A Result is what is printed for a command: its output, or a notice in its place.
type Result struct {
	Status int        `json:"status"`
	Text   string     `json:"text"` // the output, or its notice
	Spill  *spill.Ref `json:"spill,omitempty"`

	// Err says why long output was not saved.
	Err error `json:"-"`

	isNotice bool
}

// Filter returns the result for the output of a command line that has already
// ended. The command line may be empty.
func Filter(ctx context.Context, output io.Reader, command string, status int, o Options) Result {
	return shorten(ctx, output, command, func() (int, string) { return status, process.Ending{Status: status}.String() }, o)
}

// Streams are the standard streams of [Command].
type Streams struct {
	Stdin io.Reader
	// Unless these are nil, a slow command's progress is shown on them.
	Stdout, Stderr io.Writer
}

// Command runs a program to its end, whatever becomes of the store, and returns
// its status. It gives the result to show, without any text that it has already
// printed to Stdout. The error is a [*process.StartError], or that of show.
func Command(ctx context.Context, args []string, s Streams, o Options, show func(Result) error) (int, error) {
	cmd, err := process.StartCommand(args, s.Stdin)
	if err != nil {
		return 0, err
	}
	// An interrupt is passed to the command. It must not stop the saving of the output.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	shown := make(chan error, 1)
	go func() {
		result := collect(ctx, cmd, strings.Join(args, " "), s, o)
		err := show(result)
		cmd.Close()
		shown <- err
	}()
	select {
	case err = <-shown:
	case <-cmd.Stopped():
		defer time.AfterFunc(stopTime, cancel).Stop()
		select {
		case err = <-shown:
		case <-time.After(stopTime + time.Second): // nobody is reading what this program prints
		}
	}
	return cmd.Wait().Status, err
}

// collect reads a running command's output to its end.
func collect(ctx context.Context, cmd *process.Command, command string, s Streams, o Options) Result {
	ending := func() (int, string) {
		end := cmd.Wait()
		if cmd.LeftBehind() {
			return end.Status, end.String() + " A process that it started is still running, and what that prints is not kept."
		}
		return end.Status, end.String()
	}
	if s.Stdout == nil {
		return shorten(ctx, cmd, command, ending, o)
	}
	p := startProgress(s.Stdout, s.Stderr, o.threshold(command, 1), o.Limits.Redact)
	result := shorten(ctx, io.TeeReader(cmd, p), command, func() (int, string) {
		defer p.stop() // or a slow store would have it say that the command is still running
		return ending()
	}, o)
	switch printed := p.close(); {
	case !result.isNotice:
		result.Text = result.Text[len(printed):]
	case len(printed) > 0 && !bytes.HasSuffix(printed, []byte("\n")):
		result.Text = "\n" + result.Text
	}
	return result
}

// shorten returns short output as it is, and saves long output. It calls ending
// only when the output has ended.
func shorten(ctx context.Context, output io.Reader, command string, ending func() (status int, words string), o Options) Result {
	var start bytes.Buffer
	asItIs := func(status int, err error) Result {
		if o.Limits.Redact {
			return Result{Status: status, Text: redact.Text(start.String()), Err: err}
		}
		return Result{Status: status, Text: start.String(), Err: err}
	}
	limit := max(o.threshold(command, 0), tolerableBytes)
	_, err := start.ReadFrom(io.LimitReader(output, int64(limit)+1))
	whole := start.Len() <= limit
	if whole {
		if status, _ := ending(); err != nil || start.Len() <= o.threshold(command, status) {
			return asItIs(status, err)
		}
		output = bytes.NewReader(start.Bytes())
	} else {
		output = io.MultiReader(bytes.NewReader(start.Bytes()), output)
	}
	result := save(ctx, output, ending, o)
	if result.Err != nil && whole && o.Threshold == nil {
		return asItIs(result.Status, result.Err)
	}
	return result
}

// save saves output, and returns its notice.
func save(ctx context.Context, output io.Reader, ending func() (int, string), o Options) Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var size byteCount
	result := Result{isNotice: true}
	text, _ := charset.NewReader(io.TeeReader(output, &size), o.Charset) // fails only for a name that is not valid
	backend, _ := o.Store.Open(ctx)                                      // saving then fails with the same error
	o.Store.SweepIfDue(ctx, backend)
	spills, _ := o.spillsIn(backend) // fails only for options that Check refuses
	out, err := spills.SpillCommand(ctx, o.Namespace, text, spill.Command{
		Ending: func() (status int, words string) {
			result.Status, words = ending()
			time.AfterFunc(uploadTime+time.Duration(size>>20)*time.Second, cancel)
			return result.Status, words
		},
		Commands: func(ref spill.Ref, next spill.Next) string {
			return nextCommands(ref, next, pageBytes(o.baseThreshold()), o.Store.Flags())
		},
	})
	if err != nil && errcode.Of(err) == "" {
		err = errcode.Wrap(errcode.StoreUnavailable, err, "the store did not take the output in time")
	}
	result.Text, result.Spill, result.Err = strings.TrimSuffix(out.Text, "\n")+"\n", out.Ref, err
	return result
}

// A byteCount counts what is written to it.
type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}
