//go:build linux

package faults_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/pannier/pannier/errcode"
)

// A kind is what a record is about.
type kind string

const (
	// Calls of the library.
	write kind = "write"
	keep  kind = "keep"
	read  kind = "read"
	page  kind = "page"
	sweep kind = "sweep"

	// What the test itself did.
	plantedExpired kind = "planted expired"
	plantedOld     kind = "planted old" // needs renewing, but must not be swept
	flipped        kind = "flipped"     // a byte of an object, on its way to a reader
	garbled        kind = "garbled"     // a byte of a listing, an error's body or the policy
	outage         kind = "outage"      // calls that overlap it may fail with its Code
)

// A record is one line of the journal. A call has two: the first has no End.
type record struct {
	Kind       kind
	Pid        int
	Items      []item
	Start, End time.Time

	Code    errcode.Code
	Error   string
	Removed int64  // by a sweep
	Base    string // the base key that a flipped or garbled reply was about, if there is one
}

func (r record) isCall() bool {
	return slices.Contains([]kind{write, keep, read, page, sweep}, r.Kind)
}

func (r record) succeeded() bool { return r.isCall() && !r.End.IsZero() && r.Error == "" }

// promises reports whether the record's items must be readable from its End on.
func (r record) promises() bool {
	return r.Kind == plantedOld || r.succeeded() && (r.Kind == write || r.Kind == keep)
}

func (r record) has(it item) bool { return slices.Contains(r.Items, it) }

func (r record) overlaps(o record) bool { return !r.Start.After(o.End) && !o.Start.After(r.End) }

// A journal is a file that all processes append to and follow. Nothing is
// buffered, so a record outlives the SIGKILL of its writer.
type journal struct {
	out, in *os.File

	mu      sync.Mutex
	unread  []byte
	records []record
}

func openJournal(path string) (j *journal, err error) {
	j = &journal{}
	if j.out, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		j.in, err = os.Open(path)
	}
	return j, err
}

func (j *journal) close() {
	j.out.Close()
	j.in.Close()
}

func (j *journal) add(r record) {
	line, err := json.Marshal(r)
	if err == nil {
		// The first newline ends a line that a kill has torn.
		_, err = j.out.Write(slices.Concat([]byte("\n"), line, []byte("\n")))
	}
	if err != nil {
		panic(err)
	}
}

// all returns the records so far. The caller must not change them.
func (j *journal) all() []record {
	j.mu.Lock()
	defer j.mu.Unlock()
	more, err := io.ReadAll(j.in)
	if err != nil {
		panic(err)
	}
	j.unread = append(j.unread, more...)
	whole := bytes.LastIndexByte(j.unread, '\n') + 1
	for line := range bytes.Lines(j.unread[:whole]) {
		if r := (record{}); len(line) > 1 && json.Unmarshal(line, &r) == nil {
			j.records = append(j.records, r)
		}
	}
	j.unread = bytes.Clone(j.unread[whole:])
	return j.records
}

func count(records []record, match func(record) bool) (n int) {
	for _, r := range records {
		if match(r) {
			n++
		}
	}
	return n
}
