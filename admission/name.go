package admission

import (
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/pannier/pannier/internal/base/lazy"
)

const (
	maxNameLen      = 255 // characters
	maxExtensionLen = 16  // bytes, with the dot
)

var (
	urlStart = lazy.Regexp(`^[A-Za-z][A-Za-z0-9+.-]+://[^/\\?#]*`)
	dataURL  = lazy.Regexp(`(?i)^data:([\w.+-]+/[\w.+-]+)?(;[^,]*)?,`)
	drive    = lazy.Regexp(`^[A-Za-z]:(\S|$)`) // as in C:a.png, but not "Q: why.png"
)

// CleanName returns a name that is fit to display: the last element of a path
// or URL, in valid UTF-8, without control or direction-changing characters,
// and at most 255 characters long. A longer name keeps its extension and is
// cut between user-perceived characters.
//
// The result is never ".", "..", a path or a URL. It is "" if nothing is left.
// Cleaning a clean name does not change it.
func CleanName(name string) string {
	name = visible(name)
	if dataURL().MatchString(name) {
		return ""
	}
	if start := urlStart().FindString(name); start != "" {
		// The host, query and fragment can hold credentials.
		name = name[len(start):]
		if i := strings.IndexAny(name, "?#"); i >= 0 {
			name = name[:i]
		}
		if unescaped, err := url.PathUnescape(name); err == nil {
			name = visible(unescaped)
		}
	}
	name = strings.TrimRight(name, `/\`)
	name = shorten(strings.TrimSpace(name[strings.LastIndexAny(name, `/\`)+1:]))
	for drive().MatchString(name) {
		name = strings.TrimSpace(name[2:])
	}
	if name == "." || name == ".." || dataURL().MatchString(name) {
		return ""
	}
	return name
}

// visible drops what hides, reorders or breaks a line of text. Joiners stay,
// because Persian words and many emoji need them.
func visible(s string) string {
	const nonJoiner, joiner = '\u200c', '\u200d'
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == nonJoiner || r == joiner:
			return r
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			return -1
		}
		return r
	}, s))
}

func shorten(name string) string {
	if utf8.RuneCountInString(name) <= maxNameLen {
		return name
	}
	ext := path.Ext(name)
	if len(ext) > maxExtensionLen {
		ext = ""
	}
	room, end := maxNameLen-utf8.RuneCountInString(ext), 0
	for clusters := uniseg.NewGraphemes(name); clusters.Next(); {
		if room -= len(clusters.Runes()); room < 0 {
			break
		}
		_, end = clusters.Positions()
	}
	return strings.TrimSpace(name[:end] + ext)
}
