package jq

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"github.com/pannier/pannier/errcode"
)

// Run runs a job on the input that open returns, and writes its results to out.
// The input must stop blocking when the context given to open ends.
func Run(ctx context.Context, job Job, open func(context.Context) (io.ReadCloser, error), out io.Writer) (Summary, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	input, err := open(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer input.Close()
	child, err := start(ctx)
	if err != nil {
		return Summary{}, cmp.Or(ctx.Err(), notStarted(err))
	}

	var feeding sync.WaitGroup
	feeding.Go(func() {
		// After a failure stdin stays open while the child is killed, so that it
		// never takes a part of the input for the whole.
		if err := feed(child.stdin, job, input); err != nil {
			stop(err)
			return
		}
		_ = child.stdin.Close()
	})
	started := skipMarker(child.stdout)
	if _, err := io.Copy(out, child.stdout); err != nil {
		stop(err)
	}
	exit := child.Wait()
	failure := context.Cause(ctx)
	stop(nil) // the child may have ended before its input did
	feeding.Wait()

	var r report
	_, last, _ := bytes.Cut(child.stderr.Bytes(), []byte(marker))
	switch reported := json.Unmarshal(last, &r) == nil; {
	case failure != nil:
		return r.Summary, failure
	case !started:
		return Summary{}, notStarted(fmt.Errorf("%w: %.200q", exit, &child.stderr))
	case !reported:
		return Summary{}, errcode.Wrap(errcode.QueryTooCostly, exit, "the query was ended, most likely for taking too much memory; %s", adviceOnMemory)
	case r.Code != "":
		return r.Summary, &errcode.Error{Code: r.Code, Message: r.Message}
	}
	return r.Summary, nil
}

type process struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

// start starts this program again, as the child. It is killed when ctx ends.
func start(ctx context.Context) (*process, error) {
	program, err := os.Executable()
	if runtime.GOOS == "linux" && err == nil {
		program = "/proc/self/exe" // this works even after an upgrade has replaced the file
	}
	if err != nil {
		return nil, err
	}
	p := &process{Cmd: exec.CommandContext(ctx, program)}
	// The host's init functions may need its environment. A query cannot read it.
	p.Env, p.Stderr = append(os.Environ(), childVariable+"=1"), &p.stderr
	if p.stdin, err = p.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.stdout = bufio.NewReader(stdout)
	return p, p.Start()
}

func notStarted(cause error) error {
	return errcode.Wrap(errcode.StoreMisconfigured, cause, "a query runs in a child process, and this host could not start one")
}

// feed writes the job and its input to the child, and returns an error only if
// the input fails. A write fails when the child has ended, which its report explains.
func feed(child io.Writer, job Job, input io.Reader) error {
	if json.NewEncoder(child).Encode(job) != nil {
		return nil
	}
	for buffer := make([]byte, 64<<10); ; {
		n, err := input.Read(buffer)
		if _, ended := child.Write(buffer[:n]); ended != nil || err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// skipMarker reads up to the end of the marker, and reports whether there was one.
func skipMarker(r *bufio.Reader) bool {
	for {
		line, err := r.ReadString('\n')
		if err != nil || strings.HasSuffix(line, marker) {
			return err == nil
		}
	}
}
