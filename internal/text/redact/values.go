package redact

import (
	"bytes"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/shown"
)

// This file finds the value that follows the name of a secret.

const (
	colour = `(?:\x1b\[[0-9;]*[mK])*`
	gap    = `(?:[ \t]|\x1b\[[0-9;]*[mK])*`
	quote  = `(?:\\*["'])`
)

var (
	// assignment matches what stands between a name and its value, as in NAME=x, "name": "x" and
	// env["name"] = x. In the lists that Kubernetes and others use, a field called "value" comes next.
	assignment = lazy.Regexp(`^` + quote + `?(?:\]|\s+value|,\s*` + quote + `[Vv]alue` + quote + `)?` + gap +
		`(?::=|=>|=|:)` + gap + `(?:[|>][-+]?\r?\n[ \t]+)?`)
	spaces = lazy.Regexp(`^` + colour + ` ` + gap)

	lineStart    = lazy.Regexp(`(?:^|\n|\\n|" )[ \t<>+-]*$`)
	openingQuote = lazy.Regexp(`^[bu]?(\\*["'` + "`])")
	scheme       = lazy.Regexp(`^(?i:basic|bearer|token|digest|negotiate|ntlm|apikey|bot|aws4-hmac-sha256) +`)
	placeholder  = lazy.Regexp(`^(?:\$[A-Z_][A-Z0-9_]*|\$[{(].*|\{\{.*|%\w+%?|<[\w -]*>|\[[\w -]*\]|[^\pL\pN]*|` +
		`(?i:true|false|yes|no|null|nil|none|undefined|string|str|required|optional|read|write|include|omit))[,;.)]*$`)
	expression = lazy.Regexp(`^(?:[{\[(]|[A-Za-z_.:]+[(\[]|(?:self|this|await|new)\b)`)
	plainWord  = lazy.Regexp(`^[A-Za-z][a-z']{0,14}[,;:.]?$`)
	nextField  = lazy.Regexp(`^[,;&](?:\s|$|["']|[\w .-]{1,30}[=:])`)
)

const maxPlaceholderBytes = 100

// isPlaceholder reports whether a value only stands for a secret, or says that there is none.
func isPlaceholder(value []byte) bool {
	return len(value) < maxPlaceholderBytes && placeholder().Match(value)
}

var inName = byteSet(alphanumerics + "_-.")

// maskValue masks the value after a word, if that word ends the name of a secret.
func (s *scanner) maskValue(start, end int) {
	floor := max(0, end-lookbehind/2)
	for start > floor && (s.text[start-1] == '-' || s.text[start-1] == '.' || inName[s.text[start-1]] && inName[s.text[start]] && !s.endsEscape(start)) {
		start--
	}
	if start < floor {
		return
	}
	name, before, after := string(s.text[start:end]), s.text[floor:start], s.ahead(end, 200)
	lower := strings.ToLower(name)
	isFlagOrScheme := lower == "bearer" || strings.HasPrefix(name, "--")
	if rest := bytes.TrimLeft(after, " \t\r\n"); len(rest) < len(after) && !isFlagOrScheme && (len(rest) == 0 || strings.IndexByte("=:v\x1b", rest[0]) < 0) {
		return // it is a word in a sentence, as most are
	}
	switch separator := assignment().Find(after); {
	case separator != nil:
		inQuery := bytes.HasSuffix(before, []byte("?")) || bytes.HasSuffix(before, []byte("&"))
		if IsSecretName(name) || name == "Pwd" || name == "_auth" || name == "auth" && after[0] == '"' ||
			inQuery && (lower == "sig" || lower == "key" || strings.HasSuffix(lower, "signature")) {
			s.maskAssigned(end+len(separator), lower, before, separator)
		}
	case after[0] == '>' && bytes.HasSuffix(before, []byte("<")) && IsSecretName(name):
		value, _, closed := bytes.Cut(s.ahead(end+1, maxSecretBytes), []byte("<"))
		if closed && !bytes.ContainsRune(value, '\n') && bytes.HasPrefix(s.text[end+1+len(value):], []byte("</")) {
			s.maskUnlessPlaceholder(end+1, value, Mask)
		}
	case isFlagOrScheme && (lower == "bearer" || IsSecretName(name)):
		if space := spaces().Find(after); space != nil {
			at, value, _ := s.valueAt(end+len(space), maxSecretBytes, valueForm{})
			if !bytes.HasPrefix(value, []byte("-")) && (lower != "bearer" || len(value) >= 8 && !plainWord().Match(value)) {
				s.maskUnlessPlaceholder(at, value, Mask)
			}
		}
	}
}

// endsEscape reports whether a colour code, or the \n of a JSON string, ends at a position.
func (s *scanner) endsEscape(at int) bool {
	before := s.text[max(0, at-16):at]
	escape := bytes.LastIndexByte(before, shown.Escape)
	return bytes.HasSuffix(before, []byte(`\n`)) || escape >= 0 && escape+shown.EscapeLength(s.ahead(at-len(before)+escape, 32)) == len(before)
}

// maskAssigned masks the value at a position. It leaves prose and source code, which also have colons and equals signs.
func (s *scanner) maskAssigned(start int, name string, before, separator []byte) {
	separator = shown.StripEscapes(separator)
	quotedName, spaced := bytes.ContainsAny(separator, `"'`), bytes.HasSuffix(separator, []byte(" "))
	isHeader := strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie")
	// A value that has a line to itself, as in YAML or the output of env, may have spaces.
	ownLine := lineStart().Match(shown.StripEscapes(before)) && !strings.HasPrefix(name, "--") && !strings.HasPrefix(name, "-d")
	form := valueForm{afterJSONKey: separator[0] == '"' && bytes.Contains(separator, []byte(`":`)), toLineEnd: !quotedName && (ownLine || isHeader)}
	// The start of the value is enough to judge it by. Reading all of each value that is left alone could take quadratic time.
	at, value, quoted := s.valueAt(start, maxPlaceholderBytes, form)
	skipped := 0
	if isHeader {
		skipped = len(scheme().Find(value))
		value = value[skipped:]
	}
	first, _, _ := bytes.Cut(value, []byte(" "))
	switch {
	case quoted:
	case len(value) == 0, value[0] == '=', isPlaceholder(first),
		string(separator) == ":" && !isHeader, // as in token::Kind, or an ARN
		(spaced || quotedName) && expression().Match(value):
		return
	case quotedName && bytes.ContainsRune(separator, ':'): // a number in JSON, which must stay JSON
		mark := string(separator[:bytes.IndexAny(separator, `"'`)+1])
		s.maskUnlessPlaceholder(at, s.text[at:at+span(s.ahead(at, maxSecretBytes), inKey)], mark+Mask+mark)
		return
	case string(separator) == ": " && !isHeader && plainWord().Match(first) && s.isProse(at+len(first), name, ownLine):
		return
	}
	_, value, _ = s.valueAt(start, maxSecretBytes, form)
	s.maskUnlessPlaceholder(at+skipped, value[skipped:], Mask)
}

// isProse reports whether a plain word that ends at a position, after a name and a
// colon, seems part of a message such as "cannot get token: connection refused".
func (s *scanner) isProse(end int, name string, ownLine bool) bool {
	if strings.Contains(name, "pass") {
		return !ownLine && bytes.HasPrefix(s.text[end:], []byte(" "))
	}
	return !ownLine && !strings.Contains(name, "_") || name == "token"
}

// A valueForm is what the place of a value tells about it.
type valueForm struct {
	afterJSONKey bool
	toLineEnd    bool // even with no quotes, it may have spaces
}

// valueAt returns up to limit bytes of the value at a position, without its quotes, and where they start.
func (s *scanner) valueAt(start, limit int, form valueForm) (at int, value []byte, quoted bool) {
	var closing []byte
	if opening := openingQuote().FindSubmatch(s.ahead(start, 8)); opening != nil {
		if !form.afterJSONKey && opening[0][len(opening[0])-1] == '"' && closesString(s.text[start+len(opening[0]):]) {
			return start, nil, false // the name stands at the end of a JSON string
		}
		start, closing = start+len(opening[0]), opening[1]
	}
	text := s.ahead(start, limit)
	for n := 0; n < len(text); n++ {
		c, rest := text[n], text[n:]
		ends := c == '\n' || c == '\r'
		switch {
		case closing != nil:
			ends = ends || bytes.HasPrefix(rest, closing)
			if !ends && c == '\\' && len(rest) > 1 && rest[1] >= ' ' {
				n++
			}
			// A quote that is never closed, within a JSON string, ends with that string.
			ends = ends || c == '"' && closesString(rest[1:])
		case c == '\\':
			ends = len(rest) > 1 && strings.IndexByte(`nrt"\`, rest[1]) >= 0
		case c == '"' || c == '\'':
			ends = len(rest) == 1 || !inWord[rest[1]]
		case c == ',' || c == ';' || c == '&':
			ends = !form.toLineEnd && nextField().Match(rest[:min(len(rest), 40)])
		default:
			ends = ends || c == shown.Escape || !form.toLineEnd && (c == ' ' || c == '\t')
		}
		if ends {
			return start, text[:len(text)-len(rest)], closing != nil
		}
	}
	return start, text, closing != nil
}

// closesString reports whether the text after a double quote goes on as JSON does after a string.
func closesString(after []byte) bool {
	return len(after) == 0 || strings.IndexByte(",:]}\r\n", after[0]) >= 0
}

func (s *scanner) maskUnlessPlaceholder(at int, value []byte, mask string) {
	if !isPlaceholder(value) {
		s.replace(at, at+len(value), mask)
	}
}
