package spill

import (
	"bytes"
	"unicode/utf8"
)

// A window is some of a text's stored bytes, and where they are.
type window struct {
	raw      []byte
	start    int64 // the offset of raw
	newlines int64 // how many come before raw
}

func (w window) end() int64 { return w.start + int64(len(w.raw)) }

// skip returns the window without its first n bytes.
func (w window) skip(n int) window {
	return window{w.raw[n:], w.start + int64(n), w.newlines + int64(bytes.Count(w.raw[:n], newline))}
}

// window reads chunk i, and on to end if that is further, in one request.
func (t *text) window(i int, end int64) (window, error) {
	raw, err := t.appendBytes(nil, chunkStart(i), max(chunkStart(i+1), end))
	return window{raw, chunkStart(i), t.object.NewlinesBefore(i)}, err
}

// seek returns the bytes from which a page is cut. There are reach of them, unless
// the request's lines or the text end sooner.
func (t *text) seek(req PageRequest, reach int64) (w window, err error) {
	if req.Line > 1 {
		w, err = t.seekLine(req.Line, reach, req.Lines)
	} else {
		w, err = t.seekOffset(min(req.Offset, t.size), reach, req.Lines)
	}
	if err != nil {
		return window{}, err
	}
	// This makes another request only if seekLine guessed badly.
	w.raw, err = t.appendBytes(w.raw, w.end(), min(w.start+reach, t.endBound(w.newlines, req.Lines)))
	if w.raw = w.raw[:min(int64(len(w.raw)), reach)]; req.Lines > 0 {
		w.raw = w.raw[:afterNewlines(w.raw, req.Lines)]
	}
	return w, err
}

// seekLine returns a window that starts with a line after the first, or at the end
// of the text if there is no such line. It holds what the page is likely to need:
// reach bytes, or so many lines if that is less.
func (t *text) seekLine(line, reach, lines int64) (window, error) {
	newlines := line - 1
	i := t.object.ChunkOfNewline(newlines)
	if i == t.object.Chunks() {
		return t.seekOffset(t.size, reach, lines)
	}
	// Guess where the line is as if the chunk's lines were equally long, and allow a margin.
	before, through := t.object.NewlinesBefore(i), t.object.NewlinesBefore(i+1)
	guess := chunkStart(i) + min(chunkSize, (newlines-before)*chunkSize/(through-before)+chunkSize/8)
	w, err := t.window(i, min(guess+reach, t.endBound(newlines, lines)))
	return w.skip(afterNewlines(w.raw, newlines-before)), err
}

// seekOffset is seekLine for the character that holds the byte at offset.
func (t *text) seekOffset(offset, reach, lines int64) (window, error) {
	mostNewlines := min(offset, t.object.NewlinesBefore(min(chunkAt(offset)+1, t.object.Chunks())))
	w, err := t.window(chunkAt(max(0, offset-utf8.UTFMax+1)), min(offset+reach, t.endBound(mostNewlines, lines)))
	if err != nil {
		return window{}, err
	}
	return w.skip(characterStart(w.raw, int(offset-w.start))), nil
}

// endBound returns an offset that is not before the end of a run of lines, using
// only the index. The run starts after the given number of newlines, and has the
// given number of lines, or all the rest if that is 0.
func (t *text) endBound(newlines, lines int64) int64 {
	if lines == 0 || lines > t.size {
		return t.size
	}
	return min(t.size, chunkStart(t.object.ChunkOfNewline(newlines+lines)+1))
}

// afterNewlines returns the position after b's nth newline, or len(b) if it has fewer.
func afterNewlines(b []byte, n int64) int {
	at := 0
	for ; n > 0; n-- {
		i := bytes.IndexByte(b[at:], '\n')
		if i < 0 {
			return len(b)
		}
		at += i + 1
	}
	return at
}
