package redact

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
)

// This file finds the secrets that can be told by their own form.

// A format is a kind of key: one of some prefixes, and the pattern of what follows.
type format struct {
	prefixes []string
	rest     func() *regexp.Regexp
}

func newFormat(prefixes, rest string) format {
	return format{strings.Fields(prefixes), lazy.Regexp("^(?:" + rest + ")")}
}

var formats = []format{
	newFormat("AKIA ASIA", `[A-Z0-9]{16}\b`), // AWS
	// GitHub, npm, Hugging Face, Groq, xAI, Replicate, Perplexity, DigitalOcean, Shopify, Linear, Notion and Databricks.
	// Ordinary names have some of these prefixes too, so a long unbroken run must follow.
	newFormat("ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ gsk_ xai- r8_ pplx- dop_v1_ shpat_ shpss_ lin_api_ ntn_ dapi", `[A-Za-z0-9]{30,}`),
	newFormat("sk-", `[\w-]*[A-Za-z0-9]{20}[\w-]*`),                        // OpenAI and others
	newFormat("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", `[\w+/]{16,}`), // Stripe
	// Anthropic, OpenAI, GitHub, GitLab, Slack, Google, PyPI, Docker, Vault, Atlassian and age.
	newFormat("sk-ant- sk-proj- github_pat_ glpat- glptt- glrt- gldt- xoxb- xoxp- xoxa- xoxr- xoxs- xapp- AIza ya29. GOCSPX- "+
		"pypi-AgE dckr_pat_ hvs. ATATT3 AGE-SECRET-KEY-", `[\w-][\w.-]{18,}[\w-]`),
	newFormat("SG.", `[\w-]{20,}\.[\w-]{20,}`),          // SendGrid
	newFormat("eyJ", `[\w-]{8,}\.[\w-]{8,}(\.[\w-]*)+`), // a JSON Web Token
	newFormat("hooks.slack.com/services/ discord.com/api/webhooks/", `[\w/-]{20,}`),
}

const keyBegin, keyEnd = "BEGIN ", "-----END"

// startsFormat tells by the first three bytes of a word whether it is worth comparing with the prefixes.
var startsFormat = func() *[1 << 12]bool {
	var set [1 << 12]bool
	set[firstThree([]byte(keyBegin))] = true
	for _, f := range formats {
		for _, prefix := range f.prefixes {
			set[firstThree([]byte(prefix))] = true
		}
	}
	return &set
}()

func firstThree(b []byte) uint16 { return uint16(b[0]&31)<<7 ^ uint16(b[1]&31)<<3 ^ uint16(b[2]&31) }

var inKey = byteSet(alphanumerics + "_-.+/")

// maskKnownFormat masks the key that starts at a position, and reports whether there is one.
func (s *scanner) maskKnownFormat(start int) bool {
	text := s.ahead(start, maxSecretBytes)
	if bytes.HasPrefix(text, []byte(keyBegin)) {
		return s.maskPrivateKey(start)
	}
	for _, f := range formats {
		for _, prefix := range f.prefixes {
			if text[0] != prefix[0] || !bytes.HasPrefix(text, []byte(prefix)) {
				continue
			}
			run := text[:span(text, inKey)]
			if rest := f.rest().Find(run[len(prefix):]); rest != nil {
				s.replace(start, start+len(prefix)+len(rest), Mask)
				return true
			}
			if len(run) > lookbehind {
				s.noKeyBefore = start + len(run)
			}
		}
	}
	return false
}

// beforeKeyLine matches what comes right before a line of a key, which in a JSON string is an escape.
const beforeKeyLine = `(?:^|\\u[0-9a-f]{4}|\\[nrt]|[^\\A-Za-z0-9+/=])`

var (
	privateKeyHeader = lazy.Regexp(`^BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`)
	fullKeyLine      = lazy.Regexp(beforeKeyLine + `((?:[A-Za-z0-9+/=]|\\/){40,})`)
	lastKeyLine      = lazy.Regexp(beforeKeyLine + `([A-Za-z0-9+/=]{2,})(?:[\r\n\\"'\x1b]| ?$)`)
)

// maskPrivateKey masks each line of a key in PEM form, and leaves what a log puts
// around the lines, such as timestamps. The key may be cut short.
func (s *scanner) maskPrivateKey(start int) bool {
	at := start + len(privateKeyHeader().Find(s.ahead(start, 60)))
	if at == start {
		return false
	}
	const maxGap = 300 // room for the headers of an encrypted key
	body, _, ended := bytes.Cut(s.ahead(at, maxSecretBytes), []byte(keyEnd))
	end := at + len(body)
	for {
		line := fullKeyLine().FindSubmatchIndex(s.text[at:min(end, at+2*maxGap)])
		if line == nil || line[2] > maxGap {
			break
		}
		s.replace(at+line[2], at+line[3], Mask)
		at = s.copied
	}
	if ended && s.copied > start && end-at < maxGap {
		if line := lastKeyLine().FindSubmatchIndex(s.text[at:end]); line != nil {
			s.replace(at+line[2], at+line[3], Mask)
		}
	}
	return true
}

var inAuthority = byteSet(alphanumerics + "-._~%!$&*+=:@^()[]{}|;#?")

// maskURLPassword masks the password in the part of a URL that starts at a position, after "://".
func (s *scanner) maskURLPassword(start int) {
	text := s.ahead(start, maxSecretBytes)
	text = text[:span(text, inAuthority)]
	end := bytes.LastIndexByte(text, '@')
	user, password, _ := bytes.Cut(text[:max(0, end)], []byte(":"))
	switch {
	case bytes.ContainsAny(user, "?#"): // the @ is in a query
	case len(user) >= 32 && (len(password) == 0 || string(password) == "x-oauth-basic") && !isPlaceholder(user):
		s.replace(start, start+len(user), Mask) // a token in place of the user
	case len(password) > 0 && !isPlaceholder(password):
		s.replace(start+end-len(password), start+end, Mask)
	}
}
