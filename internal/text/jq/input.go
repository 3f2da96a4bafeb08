package jq

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/table"
)

const adviceOnSize = "Records can be read one at a time: select them without slurp, or sum them up with null input and " +
	"`reduce inputs as $r (…)`. If it is all one document, search it with grep"

// An input gives an expression the values in a text. It is a gojq.Iter.
type input struct {
	job     Job
	text    *limitedText
	read    func() (any, error) // returns io.EOF after the last record
	records int64
	ended   bool
	err     error
}

func newInput(job Job, stored io.Reader, warn func(string)) *input {
	decoded := transform.NewReader(stored, unicode.BOMOverride(utf8Watcher{warn: warn}))
	in := &input{job: job, text: &limitedText{r: decoded}}
	switch job.Format {
	case CSV:
		rows := table.NewReader(in.text, warn)
		in.read = func() (any, error) { return rows.Read() }
	case Lines:
		in.read = lineReader(in.text, job.Slurp, warn)
	default:
		in.read = jsonReader(in.text)
	}
	return in
}

// Next returns the next record, or all of them together if the job slurps.
func (in *input) Next() (any, bool) {
	if in.ended {
		return nil, false
	}
	in.text.left = in.job.MaxDocumentBytes + readAhead
	if !in.job.Slurp {
		return in.next()
	}
	all := []any{}
	for record, ok := in.next(); ok; record, ok = in.next() {
		all = append(all, record)
	}
	if in.job.Format == Lines && in.err == nil {
		return all[0], true // jq slurps raw text into one string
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

func jsonReader(text io.Reader) func() (any, error) {
	d := json.NewDecoder(text)
	d.UseNumber() // keeps the digits of big integers
	return func() (value any, err error) {
		if err = d.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
			err = fmt.Errorf(`the text from byte %d on is not JSON (%w). Read a table as CSV; `+
				"for JSON among other lines, read raw lines and start the query with `fromjson? |`", d.InputOffset(), err)
		}
		return value, err
	}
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
	written, read, err = encoding.UTF8Validator.Transform(dst, src, atEOF)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		w.warn("The text is not UTF-8, so some characters are lost and will not match. Save it with --charset to convert it.")
		return unicode.UTF8.NewDecoder().Transform(dst, src, atEOF)
	}
	return written, read, err
}
