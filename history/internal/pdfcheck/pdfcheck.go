// Package pdfcheck finds out whether a PDF opens and how many pages it has, in
// bounded time and memory. The parsing is pdfcpu's, which the build tag pannier_nopdf
// leaves out. Of Pannier's packages it imports only budget and errcode.
package pdfcheck

import (
	"errors"

	"github.com/pannier/pannier/errcode"
)

// The ways in which a PDF is known not to open. Each text is a clause for users.
var (
	ErrPassword = errors.New("it needs a password")
	ErrCutShort = errors.New("it is cut short")
	ErrNoPages  = errors.New("it has no pages")
)

// ErrNoParser is the error for every PDF in a build that has no parser. It is not a
// verdict on the file: a note in its place would differ from what other nodes send.
var ErrNoParser error = errcode.New(errcode.StoreMisconfigured, "this program was built with the tag pannier_nopdf, and cannot check a PDF for a model; "+
	`build it without the tag, or take "application/pdf" out of the profile's "documentTypes"`)
