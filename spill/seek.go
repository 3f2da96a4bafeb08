package spill

import (
	"bytes"
	"unicode/utf8"
)

// seekLine returns the offset of a line after the first, or the end of the text
// if there is no such line. It makes one request, which also fetches what the
// page is likely to need: up to reach bytes, or that many lines if fewer.
func (t *text) seekLine(line, reach, lines int64) (int64, error) {
	newlines := line - 1
	i := t.object.ChunkOfNewline(newlines)
	if i == t.object.Chunks() {
		return t.size, t.prefetch(t.size-1, t.size)
	}
	// Guess where the line is as if the chunk's lines were equally long, and allow a margin.
	before, through := t.object.NewlinesBefore(i), t.object.NewlinesBefore(i+1)
	guess := chunkStart(i) + min(chunkSize, (newlines-before)*chunkSize/(through-before)+chunkSize/8)
	if err := t.prefetch(chunkStart(i), min(guess+reach, t.endBound(newlines, lines))); err != nil {
		return 0, err
	}
	return chunkStart(i) + int64(afterNewlines(t.lookUp(i), newlines-before)), nil
}

// seekOffset is seekLine for the character that holds the byte at offset.
func (t *text) seekOffset(offset, reach, lines int64) (int64, error) {
	if offset >= t.size {
		return t.size, t.prefetch(t.size-1, t.size)
	}
	mostNewlines := min(offset, t.object.NewlinesBefore(chunkAt(offset)+1))
	if err := t.prefetch(offset, min(offset+reach, t.endBound(mostNewlines, lines))); err != nil {
		return 0, err
	}
	return t.characterStart(offset)
}

// prefetch fetches and holds the chunks from start to end. Callers that need no
// bytes prefetch the last one, because the index may come from the cache, and
// only a fetch shows that the spill is still in the store.
func (t *text) prefetch(start, end int64) error {
	return t.visit(max(0, start), end, func([]byte) error { return nil })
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

// characterStart returns the start of the character that holds the byte at offset.
func (t *text) characterStart(offset int64) (int64, error) {
	first, err := t.bytes(offset, min(t.size, offset+1))
	if err != nil || len(first) == 0 || utf8.RuneStart(first[0]) {
		return offset, err
	}
	from := max(0, offset-utf8.UTFMax+1)
	around, err := t.bytes(from, min(t.size, offset+utf8.UTFMax))
	return from + int64(characterStart(around, int(offset-from))), err
}

// newlinesBefore counts the newlines before an offset.
func (t *text) newlinesBefore(offset int64) (int64, error) {
	i := chunkAt(offset)
	n := t.object.NewlinesBefore(i)
	err := t.visit(chunkStart(i), offset, func(piece []byte) error {
		n += int64(bytes.Count(piece, newline))
		return nil
	})
	return n, err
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
