package message

import (
	"unicode/utf8"

	"github.com/pannier/pannier/internal/base/lazy"
)

// The rule for names in a durable message is part of the stored format, since
// decoding a log applies it. It must never get stricter, or old logs would not
// open. So it is written out here, with the characters of Unicode 15, and
// depends neither on [admission.CleanName] nor on Go's Unicode tables.
const (
	maxNameCharacters = 255

	whiteSpace = `\t-\r \x{85}\x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}`

	// These are the control, format and line-breaking characters, except for the
	// two joiners that Persian words and emoji need.
	invisible = `\x00-\x1F\x7F-\x{9F}\x{AD}\x{600}-\x{605}\x{61C}\x{6DD}\x{70F}\x{890}\x{891}\x{8E2}\x{180E}` +
		`\x{200B}\x{200E}\x{200F}\x{2028}-\x{202E}\x{2060}-\x{2064}\x{2066}-\x{206F}\x{FEFF}\x{FFF9}-\x{FFFB}` +
		`\x{110BD}\x{110CD}\x{13430}-\x{1343F}\x{1BCA0}-\x{1BCA3}\x{1D173}-\x{1D17A}\x{E0001}\x{E0020}-\x{E007F}`
)

var (
	paddedName = lazy.Regexp(`^[` + whiteSpace + `]|[` + whiteSpace + `]$`)

	// An unsafe name has an invisible character or a path separator, is "." or
	// "..", starts with a drive as "C:a.png" does, or is a data URL.
	unsafeName = lazy.Regexp(`[` + invisible + `/\\]|^\.\.?$|^[A-Za-z]:([^ ]|$)|^(?i:data):(;[^,]*)?,`)
)

// checkName returns what is wrong with an attachment's name, as a clause, or ""
// if nothing is. It never repeats the name, which may be a path or a signed URL.
func checkName(name string) string {
	switch {
	case utf8.RuneCountInString(name) > maxNameCharacters:
		return "is over 255 characters"
	case paddedName().MatchString(name):
		return "begins or ends with white space"
	case !utf8.ValidString(name) || unsafeName().MatchString(name):
		return "is a path or a URL, or holds control characters or invalid UTF-8"
	}
	return ""
}
