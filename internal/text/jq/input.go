package jq

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/internal/text/jsonread"
	"github.com/pannier/pannier/internal/text/table"
)

const adviceOnSize = "Records can be read one at a time: select them without slurp, or sum them up with null input and " +
	"`reduce inputs as $r (…)`. If it is all one document, search it with grep"

// An input gives an expression the values in a text. It is a gojq.Iter.
type input struct {
	job     Job
	text    *limitedText
	read    func() (any, error) // returns io.EOF after the last record
	notes   func() []string     // says what was left out or assumed
	table   *table.Reader       // one of these is set, unless the records are lines
	json    *jsonread.Reader
	records int64
	ended   bool
	err     error
}

func newInput(job Job, stored io.Reader, warn func(string)) *input {
	in := &input{job: job, text: &limitedText{r: transform.NewReader(bom.Reader(stored), utf8Watcher{warn: warn})}}
	switch job.Format {
	case CSV:
		in.table = table.NewReader(in.text)
		in.read = func() (any, error) { return in.table.Read() }
		in.notes = func() []string { return in.table.Notes(job.Expression) }
	case Lines:
		in.read, in.notes = lineReader(in.text, job.Whole, warn), func() []string { return nil }
	default:
		in.json = jsonread.NewReader(in.text)
		in.read, in.notes = in.json.Read, in.json.Notes
	}
	return in
}

// Next returns the next record, or all of them together if the job slurps.
func (in *input) Next() (any, bool) {
	if in.ended {
		return nil, false
	}
	in.text.left = in.job.MaxDocumentBytes + readAhead
	if !in.job.Slurp || in.job.Whole {
		return in.next()
	}
	all := []any{}
	for record, ok := in.next(); ok; record, ok = in.next() {
		all = append(all, record)
	}
	return all, in.err == nil
}

func (in *input) next() (any, bool) {
	record, err := in.read()
	switch {
	case err == nil:
		in.records++
		return record, true
	case errors.Is(err, errTooLong):
		in.err = errcode.New(errcode.QueryTooCostly,
			"a query can hold at most %d bytes of the text at once, and this is more. %s", in.job.MaxDocumentBytes, adviceOnSize)
	case !errors.Is(err, io.EOF):
		in.err = errcode.New(errcode.QueryFailed, "record %d cannot be read: %v", in.records+1, err)
	}
	in.ended = true
	return nil, false
}

// lineReader reads each line without its line ending, or else the whole text as one record.
func lineReader(text io.Reader, whole bool, warn func(string)) func() (any, error) {
	lines, done := bufio.NewReader(text), false
	if whole {
		return func() (any, error) {
			if done {
				return nil, io.EOF
			}
			done = true
			all, err := io.ReadAll(lines)
			return string(all), err
		}
	}
	first := true
	return func() (any, error) {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line != "" {
			err = nil
			if first && strings.Count(line, "\r") > 1 {
				warn("The text is all one line, with carriage returns in it. To take those as line endings, start the query with `split(\"\\r\")[] |`.")
			}
		}
		first = false
		return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), err
	}
}

var errTooLong = errors.New("the document is too long")

// readAhead is how far a parser may read past the record that it returns.
const readAhead = table.SampleBytes

// A limitedText fails when more is read of it than is left.
type limitedText struct {
	r    io.Reader
	left int64
}

func (t *limitedText) Read(p []byte) (int, error) {
	if t.left <= 0 {
		return 0, errTooLong
	}
	n, err := t.r.Read(p[:min(len(p), readAhead)])
	t.left -= int64(n)
	return n, err
}

// A utf8Watcher copies text, and warns if it is not UTF-8, since a comparison
// with such text would fail without a sign.
type utf8Watcher struct {
	transform.NopResetter
	warn func(string)
}

func (w utf8Watcher) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	// Valid text is copied at once, up to its last character, which may be cut short.
	n := cutPoint(src, max(0, min(len(src), len(dst))-1))
	if n > 0 && utf8.Valid(src[:n]) {
		return copy(dst, src[:n]), n, transform.ErrShortDst
	}
	written, read, err = unicode.UTF8.NewDecoder().Transform(dst, src, atEOF)
	if !utf8.Valid(src[:read]) {
		w.warn("The text is not UTF-8, so some characters are lost and will not match. Save it with --charset to convert it.")
	}
	return written, read, err
}
