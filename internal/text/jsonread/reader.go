// Package jsonread reads the JSON values in a program's output, which often has
// other text around them: warnings, a sentence, or a code fence. Of Pannier it
// imports only bom and jsonindex.
//
// Lines that are not JSON are left out. But text that starts as JSON and then
// breaks is an error, because its parts would pass for whole records.
package jsonread

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/pannier/pannier/internal/text/bom"
)

const (
	// An array longer than longValue is JSON, and not prose such as "[1/3] Building".
	longValue = 256
	// JSON longer than longDocument is a record, and not something that a warning quotes.
	longDocument = 4 << 10
	// valuesAhead is how many short values in a row make a line JSON, whatever follows them.
	valuesAhead = 64
)

var errCut = errors.New("is cut short")

var (
	opening     = regexp.MustCompile(`\{\s*"|\[\s*[{"]|[{\[]\s*$`)
	lineOpening = regexp.MustCompile(`(?m)^(?:\{\s*"|\[\s*[{"])`)
)

// A Reader returns one value after another.
type Reader struct {
	parser
	dropped int // the newlines before the parser's text
	start   int // of the value being read

	records  int
	scalars  bool // the first record was neither an object nor an array
	oneLine  bool // the last record took only one line, as in JSON Lines
	verified int  // how many more values are known to follow on this line
	prefixed bool // no line starts with JSON, so it is looked for after other text

	other, torn, prefixes tally
	jsonInOther           bool // a line that was left out seems to have JSON in it
}

// A tally counts lines of one kind, and describes the first.
type tally struct {
	count int
	first string
}

// NewReader returns a reader of UTF-8 text.
func NewReader(text io.Reader) *Reader { return &Reader{parser: parser{src: text}} }

// Read returns the next value, or [io.EOF]. Numbers are of type json.Number.
func (r *Reader) Read() (any, error) {
	for r.advance() {
		value, found, err := r.readRecord()
		switch {
		case r.err != nil && r.err != io.EOF: //nolint:errorlint // a reader returns exactly io.EOF
			return nil, r.err
		case err != nil:
			return nil, err
		case found:
			if r.records++; r.records == 1 {
				r.scalars = !r.isContainer()
			}
			r.oneLine = r.isContainer() && !r.spansLines()
			return value, nil
		}
	}
	if errors.Is(r.err, io.EOF) && r.records == 0 && r.other.count > 0 {
		return nil, fmt.Errorf("the text is not JSON, from %s on. Read a table as CSV, and other text as raw lines", r.other.first)
	}
	return nil, r.err
}

// Skim makes Read return objects that may have only the given fields, which is
// much faster. [Reader.Whole] gives the rest.
func (r *Reader) Skim(fields []string) { r.only = fields }

// Whole returns all of the value that Read has just returned.
func (r *Reader) Whole() any {
	defer func(only []string, at int) { r.only, r.at = only, at }(r.only, r.at)
	r.only = nil
	value, _, _ := r.parse(r.start) // it has been parsed before
	return value
}

// advance moves to the next thing that is not white space, and frees what is before it.
func (r *Reader) advance() bool {
	if r.err == nil && r.at >= readBytes && r.at >= len(r.text)/2 {
		r.dropped += bytes.Count(r.text[:r.at], []byte("\n"))
		r.text, r.at = r.text[:copy(r.text, r.text[r.at:])], 0
	}
	// A byte order mark starts any line at which two files were joined.
	for r.skip(&space) >= 0 && bytes.HasPrefix(r.ahead(len(bom.UTF8)), []byte(bom.UTF8)) {
		r.at += len(bom.UTF8)
	}
	return r.at < len(r.text)
}

// parse reads a value from a position. It also reports whether the text is surely
// meant as JSON, even if it is broken.
func (r *Reader) parse(start int) (value any, meant bool, err error) {
	r.start, r.at, r.strings, r.keys, r.values = start, start, 0, r.keys[:0], r.values[:0]
	r.skipping = false
	value, err = r.value(0)
	cut := err != nil && len(r.ahead(1)) == 0
	return value, r.isContainer() && (r.strings > 0 || r.at-start > longValue || cut), err
}

func (r *Reader) isContainer() bool { return r.text[r.start] == '{' || r.text[r.start] == '[' }
func (r *Reader) spansLines() bool  { return bytes.IndexByte(r.text[r.start:r.at], '\n') >= 0 }

func endsLine(next int) bool { return next < 0 || next == '\n' || next == '\r' }

func continuesJSON(next int) bool { return next == ',' || next == ']' || next == '}' }

// readRecord reads a value that starts a line or follows another, or else passes the line.
func (r *Reader) readRecord() (value any, found bool, err error) {
	start := r.at
	value, meant, err := r.parse(start)
	next := r.skip(&blank)
	switch {
	case err != nil && meant, err == nil && (meant && continuesJSON(next) || r.text[start] == '"' && next == ':'):
		return nil, false, r.broken()
	case err != nil, !r.isContainer() && !r.scalars && r.other.count > 0:
	case endsLine(next), meant && (r.text[start] == '{' || r.at-start > longValue || r.spansLines()), r.restOfLineIsJSON():
		return value, true, nil
	}
	return r.readOtherLine(start)
}

// readOtherLine passes a line that does not start with JSON. It returns any record
// that follows a prefix in it, such as a label or a timestamp.
func (r *Reader) readOtherLine(start int) (value any, found bool, err error) {
	r.at = start
	if r.records+r.other.count == 0 {
		r.prefixed = !lineOpening.Match(r.ahead(readBytes))
	}
	r.skip(&inLine)
	end := r.at
	if bounds := opening.FindIndex(r.text[start:end]); bounds != nil {
		value, meant, err := r.parse(start + bounds[0])
		large := r.at > end || r.at-r.start > longDocument
		switch next := r.skip(&blank); {
		case err != nil && meant && large:
			return nil, false, r.broken()
		case err == nil && meant && (large && !continuesJSON(next) || r.prefixed && endsLine(next)):
			r.count(&r.prefixes, start)
			return value, true, nil
		}
		r.jsonInOther = r.jsonInOther || meant
	}
	r.at = end
	r.count(&r.other, start)
	return nil, false, nil
}

// restOfLineIsJSON tells "3 4" from "3 warnings".
func (r *Reader) restOfLineIsJSON() bool {
	defer func(at int) { r.at = at }(r.at)
	if r.verified == 0 {
		for ; r.verified < valuesAhead && !endsLine(r.skip(&blank)); r.verified++ {
			if _, err := r.value(0); err != nil {
				r.verified = 0
				return false
			}
		}
	}
	r.verified--
	return true
}

// broken returns the error for JSON that is malformed where the parser stands. In
// JSON Lines one line can be torn, as by a crash, so there it returns nil.
func (r *Reader) broken() error {
	if r.oneLine && r.text[r.start] != '"' && bytes.Count(bytes.TrimSpace(r.text[r.start:r.at]), []byte("\n")) <= 1 {
		r.count(&r.torn, r.start)
		r.at = r.start
		r.skip(&inLine)
		return nil
	}
	if len(r.ahead(1)) == 0 {
		return fmt.Errorf("the JSON that starts on line %d %w. Search it with grep, or read raw lines", r.lineAt(r.start), errCut)
	}
	return fmt.Errorf("the text is not JSON at %s: it is broken, or only a part of a document. Search it with grep, or read raw lines",
		r.describe(max(r.start, r.at-20, bytes.LastIndexByte(r.text[:r.at], '\n')+1)))
}

func (r *Reader) count(t *tally, at int) {
	if t.count++; t.count == 1 {
		t.first = r.describe(at)
	}
}

func (r *Reader) lineAt(at int) int { return r.dropped + bytes.Count(r.text[:at], []byte("\n")) + 1 }

// describe gives the line of a position, and quotes what is there.
func (r *Reader) describe(at int) string {
	r.ahead(longValue)
	text, _, _ := bytes.Cut(r.text[at:], []byte("\n"))
	return fmt.Sprintf("line %d (%.50q)", r.lineAt(at), bytes.TrimSpace(text))
}

// Notes returns sentences that say what was left out of the text that has been read.
func (r *Reader) Notes() (notes []string) {
	if r.other.count > 0 && r.records > 0 {
		notes = append(notes, fmt.Sprintf("Lines that are not JSON were left out: %d, starting with %s.", r.other.count, r.other.first))
		if r.jsonInOther {
			notes = append(notes, "Some of those have JSON after other text. To get that, read raw lines and use sub and fromjson.")
		}
	}
	if r.prefixes.count > 0 {
		notes = append(notes, fmt.Sprintf("Lines whose text before the JSON was left out: %d, starting with %s.", r.prefixes.count, r.prefixes.first))
	}
	if r.torn.count > 0 {
		notes = append(notes, fmt.Sprintf("Broken records were left out: %d, starting with %s.", r.torn.count, r.torn.first))
	}
	return notes
}

// Find returns where the first record that a [Reader] would return begins, given
// the start of a text. It fails unless that record is an object or an array.
func Find(start []byte) (offset int, ok bool) {
	r := &Reader{parser: parser{text: start, err: io.EOF}}
	_, err := r.Read()
	return r.start, (err == nil || errors.Is(err, errCut)) && r.isContainer()
}
