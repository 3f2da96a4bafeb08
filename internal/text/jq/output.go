package jq

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/itchyny/gojq"
)

// errFull ends a query whose output has reached its limit.
var errFull = errors.New("the output is full")

// An output writes results as jq does, one to a line, and keeps the summary.
type output struct {
	job Job

	// The mutex lets the watchdog's verdict end the output between two results.
	mu      sync.Mutex
	w       *bufio.Writer
	written int64
	summary Summary
}

func newOutput(w io.Writer, job Job) *output {
	return &output{job: job, w: bufio.NewWriterSize(w, 64<<10)}
}

func (o *output) write(result any) error {
	line, err := o.format(result)
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if limit := o.job.MaxBytes; limit > 0 && o.written+int64(len(line)) >= limit {
		// The start of a result is shown only where there would be nothing else.
		if o.summary.Cut = true; o.written == 0 {
			_, _ = o.w.Write(append(line[:cutPoint(line, int(limit-1))], '\n'))
		}
		return errFull
	}
	o.written += int64(len(line)) + 1
	o.summary.Results++
	_, _ = o.w.Write(line) // the next call returns any error again
	if o.w.WriteByte('\n') != nil {
		return errFull
	}
	return nil
}

func (o *output) format(result any) ([]byte, error) {
	if text, ok := result.(string); ok && o.job.Raw {
		return []byte(text), nil
	}
	compact, err := gojq.Marshal(result)
	if err != nil || o.job.Compact {
		return compact, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, compact, "", "  ")
	return indented.Bytes(), err
}

// warn adds a sentence to the summary, once.
func (o *output) warn(warning string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Contains(o.summary.Warnings, warning) {
		o.summary.Warnings = append(o.summary.Warnings, warning)
	}
}

// finish flushes the results. It keeps the lock, so nothing is written after it.
func (o *output) finish() Summary {
	o.mu.Lock()
	_ = o.w.Flush() // it fails only if the parent is gone
	return o.summary
}
