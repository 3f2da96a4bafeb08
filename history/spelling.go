package history

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A spelling is how base64 differed from the standard's, so that restoring can write
// it the same way. The zero value is the standard's.
type spelling struct {
	urlSafe, unpadded bool
	wrap              int  // the length of its lines, or 0
	crlf, endsLine    bool // its lines end in CR LF; the last one ends too
}

// spellingOf reads the spelling of valid base64 that holds so many bytes.
func spellingOf(encoded []byte, size int64) (s spelling) {
	s.urlSafe = bytes.IndexByte(encoded, '-') >= 0 || bytes.IndexByte(encoded, '_') >= 0
	body := bytes.TrimRight(encoded, "\r\n")
	s.unpadded = size%3 != 0 && !bytes.HasSuffix(body, []byte("="))
	if end := bytes.IndexByte(encoded, '\n'); end > 0 {
		s.crlf, s.endsLine = encoded[end-1] == '\r', len(body) < len(encoded)
		s.wrap = len(bytes.TrimSuffix(encoded[:end], []byte("\r")))
	}
	return s
}

// spell returns standard base64 in the spelling, as the inside of a JSON string.
func (s spelling) spell(encoded string) string {
	if s.urlSafe {
		encoded = strings.NewReplacer("+", "-", "/", "_").Replace(encoded)
	}
	if s.unpadded {
		encoded = strings.TrimRight(encoded, "=")
	}
	if s.wrap == 0 {
		return encoded
	}
	ending := `\n`
	if s.crlf {
		ending = `\r\n`
	}
	var wrapped strings.Builder
	for ; len(encoded) > s.wrap; encoded = encoded[s.wrap:] {
		wrapped.WriteString(encoded[:s.wrap])
		wrapped.WriteString(ending)
	}
	if wrapped.WriteString(encoded); s.endsLine {
		wrapped.WriteString(ending)
	}
	return wrapped.String()
}

// A flag is one of a spelling's switches, and the name that a reference gives it.
type flag struct {
	name string
	on   *bool
}

func (s *spelling) flags() []flag {
	return []flag{{"url", &s.urlSafe}, {"raw", &s.unpadded}, {"crlf", &s.crlf}, {"eol", &s.endsLine}}
}

// parameters returns the spelling as the end of a reference's query.
func (s spelling) parameters() (query string) {
	for _, flag := range s.flags() {
		if *flag.on {
			query += "&base64=" + flag.name
		}
	}
	if s.wrap > 0 {
		query += "&wrap=" + strconv.Itoa(s.wrap)
	}
	return query
}

func parseSpelling(parameters url.Values) (s spelling) {
	for _, flag := range s.flags() {
		*flag.on = slices.Contains(parameters["base64"], flag.name)
	}
	// No encoder writes lines shorter than 16, and a made-up reference could use them
	// to multiply the size of the output.
	if wrap, _ := strconv.Atoi(parameters.Get("wrap")); wrap >= 16 {
		s.wrap = wrap
	}
	return s
}
