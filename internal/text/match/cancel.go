package match

import (
	"bytes"
	"context"
	"regexp"
)

// mostSteps bounds the work of a call to regexp that cannot be cancelled, to
// some tenths of a second at worst. A longer text is given to regexp through a
// reader, which is slower but can end early.
const mostSteps = 16 << 20

func (p *Pattern) isShort(text []byte) bool { return len(text) < mostSteps/p.size }

func (p *Pattern) matchesLine(ctx context.Context, line []byte) bool {
	if p.isShort(line) {
		return p.line.Match(line)
	}
	return p.find(ctx, p.line, line) != nil
}

// find returns the bounds of re's first match and of its group, or nil.
func (p *Pattern) find(ctx context.Context, re *regexp.Regexp, text []byte) []int {
	if p.isShort(text) {
		return re.FindSubmatchIndex(text)
	}
	return re.FindReaderSubmatchIndex(cancellable{ctx, bytes.NewReader(text)})
}

// cancellable is a text that ends when its context does.
type cancellable struct {
	ctx  context.Context
	text *bytes.Reader
}

func (c cancellable) ReadRune() (r rune, size int, err error) {
	if err := c.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return c.text.ReadRune()
}
