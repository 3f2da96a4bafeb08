// Package jq runs a jq expression over a stream, in a child process.
//
// A model writes these expressions. One step of gojq can allocate gigabytes, and
// a goroutine can be neither limited nor stopped, so only a process of its own
// keeps the host safe. The child is the same program started again: this
// package's init function takes it over before main runs.
//
// Of Pannier's packages it imports only errcode, and the readers of its input.
package jq

import (
	"time"

	"github.com/pannier/pannier/errcode"
)

// The forms that input can take.
const (
	JSON  = "json"
	Lines = "lines"
	CSV   = "csv"
)

// A Job is an expression, with all that says how to run it. Package query
// documents the fields.
type Job struct {
	Expression                     string
	Format                         string
	Slurp, NullInput, Raw, Compact bool
	Whole                          bool // all the lines are one string, as with jq -Rs
	MaxBytes                       int64

	Memory, MaxDocumentBytes int64
	Timeout                  time.Duration
}

// A Summary says what a job wrote.
type Summary struct {
	Results  int64
	Cut      bool
	Warnings []string
}

// The parent writes the Job as one line of JSON to the child's stdin, and then
// the input. The child writes marker and then the results to its stdout, and
// marker and then a report to its stderr. Anything before a marker was printed
// by the host's own init functions.
const (
	childVariable = "PANNIER_QUERY_CHILD"
	marker        = "\x00pannier query\n"
)

// A report is the last thing that the child writes.
type report struct {
	Summary
	Code    errcode.Code
	Message string
}
