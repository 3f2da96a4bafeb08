package history

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/bom"
)

// StowStream is [Store.Stow] for a log of any length. It reads JSON Lines a batch at a
// time, and gives each batch's document to write. Anything else is one batch.
func (s *Store) StowStream(ctx context.Context, log io.Reader, o StowOptions, write func(*Document) error) error {
	return eachBatch(log, func(in *input) error {
		d, err := s.stow(ctx, in, o)
		if err != nil {
			return err
		}
		return write(d)
	})
}

// RestoreStream is [Store.Restore] with no profile, in batches as for [Store.StowStream].
// If references are missing, it writes all the rest and then names the first.
func (s *Store) RestoreStream(ctx context.Context, log io.Reader, o RestoreOptions, write func(*Document) error) error {
	if o.Profile != nil {
		return invalid("a request is fitted whole, and cannot be streamed")
	}
	var missing error
	err := eachBatch(log, func(in *input) error {
		d, err := s.restore(ctx, in, o)
		if d == nil {
			return err
		}
		missing = cmp.Or(missing, err)
		return write(d)
	})
	return cmp.Or(err, missing)
}

// batchMemory is about how much memory the lines of one batch take.
const batchMemory = 8 << 20

// eachBatch parses a log, and calls do for each batch of its lines, or once for all of
// anything that is not JSON Lines.
func eachBatch(log io.Reader, do func(*input) error) error {
	lines := bufio.NewReaderSize(log, 256<<10)
	batch, isLines, err := readStart(lines)
	if !isLines {
		for err == nil {
			batch, err = appendLine(batch, lines)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		in, err := parse(batch)
		if err != nil {
			return err
		}
		return do(in)
	}

	calls, linesBefore, documentsBefore := dialect.Calls{}, 0, 0
	for memory := memoryFor(batch); len(batch) > 0 || err == nil; {
		// A batch ends before a line that starts an object, in case a document has several lines.
		for next, _ := lines.Peek(1); err == nil && (memory < batchMemory || string(next) != "{" && memory < 4*batchMemory); next, _ = lines.Peek(1) {
			start := len(batch)
			batch, err = appendLine(batch, lines)
			memory += memoryFor(batch[start:])
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		in, parseErr := parseBatch(batch, linesBefore)
		if parseErr != nil {
			return parseErr
		}
		in.calls, in.documentsBefore = calls, documentsBefore
		if err := do(in); err != nil {
			return err
		}
		linesBefore, documentsBefore = linesBefore+bytes.Count(batch, []byte("\n")), documentsBefore+len(in.documents)+len(in.torn)
		batch, memory = nil, 0
	}
	return nil
}

// readStart reads the first few lines, and reports whether they start JSON Lines. They do
// if two in a row are whole documents, which cannot happen inside one. The first lines may
// be blank, or torn, as those of a log's tail are. If the very first is whole, that is enough.
func readStart(lines *bufio.Reader) (start []byte, isLines bool, err error) {
	const mostLines = 8
	wasWhole := true
	for range mostLines {
		from := len(start)
		if start, err = appendLine(start, lines); err != nil {
			break
		}
		if _, err = lines.Peek(1); err != nil {
			break
		}
		isWhole := json.Valid(bom.Trim(start[from:]))
		if wasWhole && isWhole {
			return start, true, nil
		}
		wasWhole = isWhole
	}
	return start, false, err
}

// parseBatch reads text that is known to be JSON Lines, however many of them are torn.
// Lines that only seem torn, because a document spans several, are read together.
func parseBatch(text []byte, linesBefore int) (*input, error) {
	in, err := parseLines(text, linesBefore)
	if err == nil && len(in.torn) > 0 {
		if whole, err := parse(text); err == nil && len(whole.torn) == 0 {
			return whole, nil
		}
	}
	return in, err
}

// appendLine appends the next line. It collects a long one in pieces and copies them
// once, since a slice that grows would briefly take several times its length.
func appendLine(text []byte, lines *bufio.Reader) ([]byte, error) {
	pieces, size := [][]byte{text}, len(text)
	for {
		piece, err := lines.ReadSlice('\n')
		if size += len(piece); size > MaxBytes {
			return nil, invalid("a document has more than %d bytes; divide it, or write it as JSON Lines", MaxBytes)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
		case len(pieces) == 1 || size < 2*len(text):
			for _, earlier := range pieces[1:] {
				text = append(text, earlier...)
			}
			return append(text, piece...), err
		default:
			return bytes.Join(append(pieces, piece), nil), err
		}
	}
}

var referredBytes = lazy.Regexp(`^[^" ]{0,200}?bytes=(\d{1,10})`)

// memoryFor estimates the bytes that a line takes once it is indexed and its references are restored.
func memoryFor(line []byte) int {
	const perValue = 100
	memory := len(line) + perValue*(1+bytes.Count(line, []byte(",")))
	for found := true; found; {
		if _, line, found = bytes.Cut(line, []byte(`"attachment:`)); found {
			if size := referredBytes().FindSubmatch(line[:min(len(line), 256)]); size != nil {
				n, _ := strconv.Atoi(string(size[1])) // it has only digits
				memory += 2 * n
			}
		}
	}
	return memory
}
