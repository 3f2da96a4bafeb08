// Package redact masks secrets in text: keys in well-known formats, passwords in
// URLs, credentials in HTTP headers, private keys, and values given to names such
// as DB_PASSWORD. Of Pannier's packages it may import only internal/text/shown and
// internal/base/lazy.
//
// It goes by form and by name, never by how random a word looks, so hashes and
// ids survive. Masking keeps the number of lines, and valid JSON stays valid.
package redact

import (
	"bytes"
	"io"

	"github.com/pannier/pannier/internal/text/shown"
)

// Mask is the text that stands in place of a secret.
const Mask = "[REDACTED]"

const (
	// maxSecretBytes is the most that is masked of one value or private key.
	maxSecretBytes = 16 << 10

	// No rule looks further than this ahead of a word, or behind it.
	lookahead, lookbehind = 3 * maxSecretBytes, 256

	blockBytes = 256 << 10
)

// Text returns text with its secrets masked.
func Text(text string) string {
	s := scanner{text: []byte(text)}
	s.scan(len(text))
	return string(s.out)
}

// NewReader returns a reader of what [Text] would make of src, in bounded memory.
// It reads src in large blocks. When src fails, the error comes after the text
// that was read before it.
func NewReader(src io.Reader) io.Reader {
	return &reader{src: src}
}

type reader struct {
	src io.Reader
	scanner
	unread []byte
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.nextBlock()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *reader) nextBlock() {
	done := max(0, r.copied-lookbehind)
	block := bytes.NewBuffer(r.text[:copy(r.text, r.text[done:])])
	_, r.err = io.CopyN(block, r.src, blockBytes)
	r.scanner = scanner{text: block.Bytes(), copied: r.copied - done, out: r.out[:0]}
	if r.err == nil {
		r.scan(len(r.text) - lookahead)
	} else {
		r.scan(len(r.text))
	}
	r.unread = r.out
}

// A scanner copies text to out, with its secrets masked.
type scanner struct {
	text   []byte
	copied int // the text before this position has been dealt with
	out    []byte

	noKeyBefore int // no key is sought before this, the end of a long run that was not one, or the time could be quadratic
}

// scan deals with all the words that start before limit.
func (s *scanner) scan(limit int) {
	text, at := s.text, s.copied
	for at < limit {
		switch c := text[at]; {
		case inWord[c]:
			start, stop := at, min(len(text), at+maxSecretBytes)
			for at++; at < stop && inWord[text[at]]; {
				at++
			}
			s.checkWord(start, at)
			at = max(at, s.copied)
		case c == shown.Escape:
			at += shown.EscapeLength(s.ahead(at, lookbehind))
		case c == '\\' && at+1 < len(text) && (text[at+1] == 'n' || text[at+1] == 'r' || text[at+1] == 't'):
			at += 2 // in a JSON string, the letter is no part of the next word
		default:
			at++
		}
	}
	s.out, s.copied = append(s.out, text[s.copied:at]...), at
}

// checkWord masks the secret that a word starts or announces, if there is one.
func (s *scanner) checkWord(start, end int) {
	if end-start < 2 || start+3 > len(s.text) {
		return
	}
	if start >= s.noKeyBefore && startsFormat[firstThree(s.text[start:])] && s.maskKnownFormat(start) {
		return
	}
	if bytes.HasPrefix(s.text[end:], []byte("://")) {
		s.maskURLPassword(end + len("://"))
	} else if end < len(s.text) && startsSeparator[s.text[end]] && mayEndName(s.text[start:end]) {
		s.maskValue(start, end)
	}
}

// replace puts a mask in place of the text between two positions.
func (s *scanner) replace(from, to int, mask string) {
	s.out, s.copied = append(append(s.out, s.text[s.copied:from]...), mask...), to
}

// ahead returns up to n bytes from a position.
func (s *scanner) ahead(at, n int) []byte { return s.text[at:min(len(s.text), at+n)] }

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

var inWord = byteSet(alphanumerics + "_")

func byteSet(members string) *[256]bool {
	var set [256]bool
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

// span returns how many bytes at the start of text are in a set.
func span(text []byte, set *[256]bool) (n int) {
	for n < len(text) && set[text[n]] {
		n++
	}
	return n
}
