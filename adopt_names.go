package pannier

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/spill"
)

const (
	// slash matches a slash however JSON escaped it, also in JSON that is held in a string.
	slash  = `(?:\\{0,8}/|\\{1,8}u002[fF])`
	digest = `([0-9a-f]{64})(?:[^0-9a-f]|$)`

	// A name is found by searching for "sha256" or "spill:". The patterns then see so
	// many bytes before that word, and so many from its start.
	nameLead = 64
	nameTail = 320
)

var (
	idAt      = lazy.Regexp(`^sha256(?::|` + slash + `)` + digest)
	locatorAt = lazy.Regexp(`^spill:` + slash + slash + `([A-Za-z0-9._-]{1,128})` + slash + digest)

	// What stands before "sha256" in a stowed reference, and in a message's or a list's id.
	referenceLead = lazy.Regexp(`attachment:` + slash + slash + `$`)
	idLead        = lazy.Regexp(`(?:"id"\s*:\s*"|\n)$`)
)

// names are the attachments and spills that a document mentions, in order and without repeats.
type names struct {
	refs     []attachment.Ref // with only their ids
	locators []spill.Locator

	// certain has every id and locator. It is false for an id that may be the digest of
	// something else, such as a container image.
	certain map[string]bool
}

func (n *names) isCertain(r attachment.Ref) bool { return n.certain[string(r.ID)] }

// findNames reads a document to its end, holding only a piece of it at a time.
func findNames(ctx context.Context, document io.Reader) (*names, error) {
	n := &names{certain: make(map[string]bool)}
	r := bufio.NewReaderSize(io.MultiReader(strings.NewReader(strings.Repeat("\n", nameLead)), bom.Reader(document)), 64<<10)
	for ctx.Err() == nil {
		piece, err := r.Peek(r.Size())
		switch {
		case err == io.EOF:
			n.scan(piece, len(piece))
			return n, nil
		case err == nil:
			n.scan(piece, len(piece)-nameTail)
			_, _ = r.Discard(len(piece) - nameTail - nameLead) // they are buffered, so it cannot fail
		case errcode.Of(err) != "":
			return nil, err
		case ctx.Err() == nil:
			return nil, errcode.Wrap(errcode.MessageInvalid, err, "the document could not be read to its end, so nothing was adopted")
		}
	}
	return nil, ctx.Err()
}

// scan adds the names whose word starts between nameLead and end.
func (n *names) scan(piece []byte, end int) {
	for word, add := range map[string]func(before, from []byte){"sha256": n.addID, "spill:": n.addLocator} {
		for at := nameLead; at < end; at++ {
			i := bytes.Index(piece[at:], []byte(word))
			if at += i; i < 0 || at >= end {
				break
			}
			add(piece[at-nameLead:at], piece[at:min(len(piece), at+nameTail)])
		}
	}
}

func (n *names) addID(before, from []byte) {
	match := idAt().FindSubmatch(from)
	if match == nil {
		return
	}
	id := layout.IDPrefix + string(match[1])
	certain, seen := n.certain[id]
	if !seen {
		n.refs = append(n.refs, attachment.Ref{ID: attachment.ID(id)})
	}
	n.certain[id] = certain || referenceLead().Match(before) || idLead().Match(before)
}

func (n *names) addLocator(_, from []byte) {
	match := locatorAt().FindSubmatch(from)
	if match == nil {
		return
	}
	loc, err := spill.ParseLocator(layout.LocatorPrefix + string(match[1]) + "/" + string(match[2]))
	if err == nil && !n.certain[string(loc)] {
		n.certain[string(loc)], n.locators = true, append(n.locators, loc)
	}
}
