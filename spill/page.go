package spill

import (
	"bytes"
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/pannier/pannier/errcode"
)

// maxPageBytes bounds a page's memory. A larger budget is lowered to it, and
// the cursor goes on from there.
const maxPageBytes = 64 << 20

var newline = []byte{'\n'}

// A PageRequest says where a page starts and how much it may hold. At most one
// of Line, Offset and Tail is set; with none, the page starts at the beginning.
type PageRequest struct {
	Line   int64 // start at this line, counting from 1
	Offset int64 // start at this byte, such as a page's NextOffset
	Tail   int64 // the last so many lines, or as much of their end as fits

	Lines    int64 // the most lines to return, unless it is 0; not with Tail
	MaxBytes int   // the budget for Text; by default the store's PageBytes

	// ForModel leaves terminal escapes, such as colours, out of Text, and they
	// take none of the budget. Text can then be empty before the end.
	ForModel bool
}

// A Page is part of a spill. Following NextOffset from the beginning until EOF
// gives the whole text, with nothing lost or repeated.
type Page struct {
	// Text is valid UTF-8 with no NUL, and never splits a character. It holds
	// at least one character unless it is at the end, even if the budget is
	// smaller than that.
	Text string `json:"text"`

	Line       int64 `json:"line"`       // that Text starts in, counting from 1
	Offset     int64 `json:"offset"`     // of Text's first byte in the spill
	NextOffset int64 `json:"nextOffset"` // of the first byte after it
	EOF        bool  `json:"eof"`

	// Lossy says that Text has U+FFFD in place of NULs or bytes that are not
	// UTF-8. Raw always has the stored bytes.
	Lossy bool   `json:"lossy,omitempty"`
	Raw   []byte `json:"-"`

	// Cut says that the budget, not the request or the end of the text, is why
	// the page holds no more.
	Cut bool `json:"-"`
}

// Page reads part of a spill, fetching and verifying only the chunks it lies
// in. A position past the end gives an empty page at the end. An offset inside
// a character moves back to its start.
func (s *Store) Page(ctx context.Context, as Scope, loc Locator, req PageRequest) (Page, error) {
	if err := req.check(); err != nil {
		return Page{}, err
	}
	t, err := s.open(ctx, as, loc)
	if err != nil {
		return Page{}, err
	}
	req.MaxBytes = cmp.Or(req.MaxBytes, s.limits.PageBytes)
	return t.page(req)
}

func (r PageRequest) check() error {
	var problem string
	switch {
	case min(r.Line, r.Offset, r.Tail, r.Lines, int64(r.MaxBytes)) < 0:
		problem = "line, offset, tail, lines and the byte budget cannot be negative; to read from the end, use tail"
	case min(r.Line, 1)+min(r.Offset, 1)+min(r.Tail, 1) > 1:
		problem = "give only one of line, offset and tail"
	case r.Tail > 0 && r.Lines > 0:
		problem = "tail is itself a number of lines; do not give lines with it"
	default:
		return nil
	}
	return errcode.New(errcode.SpillBadRequest, "%s", problem)
}

// page reads the page that a checked request asks for.
func (t *text) page(req PageRequest) (Page, error) {
	v, budget := view{dropEscapes: req.ForModel}, min(req.MaxBytes, maxPageBytes)
	if req.Tail > 0 {
		return t.lastPage(v, req.Tail, budget)
	}
	w, err := t.seek(req, v.reach(budget))
	if err != nil {
		return Page{}, err
	}
	n := v.fitHead(w.raw, budget)
	if int64(len(w.raw)) == v.reach(budget) && w.end() < t.size {
		n = min(n, v.safeEnd(w.raw))
	}
	// End with a whole line, unless that would waste most of the page.
	if i := bytes.LastIndexByte(w.raw[:n], '\n'); n < len(w.raw) && i >= n/2 {
		n = i + 1
	} else if n == 0 {
		_, n = utf8.DecodeRune(w.raw)
	}
	return t.newPage(v, window{w.raw[:n], w.start, w.newlines}, n < len(w.raw)), nil
}

// lastPage returns the last lines, or as much of their end as fits.
func (t *text) lastPage(v view, lines int64, budget int) (Page, error) {
	from := max(0, t.size-v.reach(budget))
	if total := t.object.NewlinesBefore(t.object.Chunks()); total > lines {
		from = max(from, chunkStart(t.object.ChunkOfNewline(total-lines)))
	}
	w, err := t.window(chunkAt(from), t.size)
	if err != nil {
		return Page{}, err
	}
	w = w.skip(int(from - w.start))
	body := bytes.TrimSuffix(w.raw, newline) // the last newline starts no line
	w = w.skip(afterNewlines(body, int64(bytes.Count(body, newline))-lines+1))

	skip := v.fitTail(w.raw, budget)
	if from > 0 && int64(len(w.raw)) == v.reach(budget) {
		skip = max(skip, v.safeStart(w.raw))
	}
	if skip > 0 {
		// Start with a whole line, unless that would waste most of the page.
		if i := bytes.IndexByte(w.raw[skip-1:], '\n'); i >= 0 && i < (len(w.raw)-skip)/2 {
			skip += i
		} else if skip == len(w.raw) {
			_, size := utf8.DecodeLastRune(w.raw)
			skip -= size
		}
	}
	return t.newPage(v, w.skip(skip), skip > 0), nil
}

func (t *text) newPage(v view, w window, cut bool) Page {
	// A copy, so that a small page does not keep a whole chunk in memory.
	p := Page{Line: w.newlines + 1, Offset: w.start, NextOffset: w.end(), EOF: w.end() == t.size, Raw: bytes.Clone(w.raw), Cut: cut}
	p.Text, p.Lossy = v.text(w.raw)
	return p
}
