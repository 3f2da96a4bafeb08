package spill

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

const readDescription = `Read one page of a long output saved under a spill:// locator. ` +
	`Give at most one of line, offset and tail. To find something, use %s first.`

type readArguments struct {
	Locator  Locator `json:"locator" about:"The spill:// locator, exactly as given."`
	Line     int64   `json:"line,omitempty" about:"Start at this line; the first is 1."`
	Offset   int64   `json:"offset,omitempty" about:"Start at this byte, as a reply gave it."`
	Tail     int64   `json:"tail,omitempty" about:"Read this many lines at the end."`
	Lines    int64   `json:"lines,omitempty" about:"Read at most this many lines."`
	MaxBytes int     `json:"max_bytes,omitempty" about:"Read at most this many bytes of text."`
}

func (t tools) read(ctx context.Context, args readArguments) (string, error) {
	req := PageRequest{Line: args.Line, Offset: args.Offset, Tail: args.Tail, Lines: args.Lines, MaxBytes: args.MaxBytes, ForModel: true}
	if err := req.check(); err != nil {
		return "", err
	}
	text, err := t.store.open(ctx, t.as, args.Locator)
	if err != nil {
		return "", err
	}
	// The text gets what the longest possible wrapper leaves of the budget.
	longest := Page{Line: text.size + 1, Offset: text.size, NextOffset: text.size, Lossy: true, Cut: true}
	room := t.budget - len(t.wrapPage(longest, args, text.size))
	req.MaxBytes = min(cmp.Or(req.MaxBytes, room), room)
	page, err := text.page(req)
	if err != nil {
		return "", err
	}
	if len(page.Raw) > 0 {
		return t.wrapPage(page, args, text.size), nil
	}
	if text.size == 0 {
		return "[The output is empty.]", nil
	}
	last, err := text.page(PageRequest{Tail: 1, MaxBytes: 1})
	return fmt.Sprintf("[Nothing there: the output ends at byte %d, on line %d. Use tail to read its end.]", text.size, last.Line), err
}

// wrapPage returns a page between a line that says where it is, and one that
// says how to read on.
func (t tools) wrapPage(p Page, args readArguments, size int64) string {
	var b strings.Builder
	body, endsLine := strings.CutSuffix(p.Text, "\n")
	fmt.Fprintf(&b, "[Lines %d to %d; bytes %d to %d of %d.]\n", p.Line, p.Line+int64(strings.Count(body, "\n")), p.Offset, p.NextOffset, size)
	if p.Cut && args.Tail > 0 {
		b.WriteString("[Only the end of the lines asked for fits.]\n")
	}
	if p.Lossy {
		b.WriteString(replacedNote)
	}
	b.WriteString(body)
	next := fmt.Sprintf(`To read on, call %s {"locator":"%s","offset":%d}`, t.store.toolNames.Read, args.Locator, p.NextOffset)
	switch {
	case p.EOF:
		b.WriteString("\n[End of output.]")
	case endsLine:
		b.WriteString("\n[" + next + "]")
	default:
		b.WriteString("\n[The line goes on. " + next + "]")
	}
	return b.String()
}
