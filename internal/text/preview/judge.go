package preview

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/shown"
)

// A verdict is what one line of a log says of failure, taken alone.
type verdict struct {
	weight float64
	at     int  // where its weightiest keyword stands
	exit   bool // it reports an exit status other than 0
}

var failedExit = lazy.Regexp(`^(?i:exit(?:ed with|(?:ed|ing)?[ _]?(?:with )?(?:error )?(?:code|status|value)))[ :=('"]*-?[1-9]`)

// judge weighs a stored line. It also returns the text that the verdict's
// position counts in, which has no escapes if the line has a keyword.
func judge(stored []byte) (v verdict, text []byte) {
	if _, at := findKeyword(stored, 0); at == len(stored) {
		return v, stored
	}
	text, coloured := withoutColours(stored)
	start := timestampLength(text)
	v = weighLine(text[start:])
	v.at += start
	switch {
	case !coloured:
	case containsAny(stored, redCodes...):
		v.weight = max(v.weight, troubleWeight)
	case containsAny(stored[:min(len(stored), start+len("^["+commandCode))], commandCode):
		v = verdict{} // it is a line of a script, and not its output
	case v.weight < stressedWeight && containsAny(stored, greenCode):
		v.weight = 0
	}
	return v, text
}

// withoutColours strips escapes, and reports whether there were any. Some
// programs that print logs spell the escape character out, as ^[.
func withoutColours(stored []byte) (text []byte, coloured bool) {
	text = stored
	if spelt := []byte("^[["); bytes.IndexByte(text, '^') >= 0 && bytes.Contains(text, spelt) {
		text = bytes.ReplaceAll(text, spelt, []byte{shown.Escape, '['})
	}
	text = shown.StripEscapes(text)
	return text, len(text) < len(stored)
}

// plain returns a stored line without its escapes and its timestamp.
func plain(stored []byte) []byte {
	text, _ := withoutColours(stored)
	return text[timestampLength(text):]
}

// weighLine weighs the words of a line that has no escapes and no timestamp.
func weighLine(text []byte) (v verdict) {
	for k, at := findKeyword(text, 0); at < len(text); k, at = findKeyword(text, at+len(k.text)) {
		if k.text == exitWord {
			v.exit = v.exit || failedExit().Match(text[at:min(len(text), at+40)])
		} else if weight := weighWord(k, text, at); weight > v.weight {
			v.weight, v.at = weight, at
		}
	}
	switch {
	case v.weight <= warningWeight:
	case quotesSource(text):
		return verdict{}
	case isPassing(text), containsAny(text[:v.at], "✓", "✔", "√", "PASS:", "PASS ", "=== RUN"): // the word is in the name of a test
		v.weight = 0
	case containsAny(text[:v.at], "WARN", "arning"):
		v.weight, v.exit = warningWeight, false
	}
	return v
}

// weighWord returns the weight of the keyword at a position, given what stands around it.
func weighWord(k keyword, text []byte, at int) float64 {
	// Looking along all of a long line for each of its keywords would take quadratic time.
	const reach = 100
	text, at = text[max(0, at-reach):min(len(text), at+reach)], min(at, reach)
	end := at + len(k.text)
	isWord := isLetter(text[end-1])
	for isWord && end < len(text) && isLower(text[end]) {
		end++
	}
	before, after := text[:at], text[end:]
	switch {
	case k.weight == failureWeight && isUpper(text[at+1]) && !endsName(before): // as in FAILED
		for len(after) > 0 && isUpper(after[0]) {
			after = after[1:]
		}
		if !startsName(after) && !countsNone(before, after) {
			return stressedWeight
		}
		return 0
	case isLower(text[at]) && endsName(before), isWord && startsName(after):
		return 0 // as in libgpg-error, errors.go or TestFailsTwice; TypeError counts
	case countsNone(before, after):
		return 0
	case k.weight == failureWeight && len(after) > 0 && strings.IndexByte(":[]!", after[0]) >= 0: // as in error: or error[E0308]
		return stressedWeight
	case bytes.HasSuffix(before, []byte(": ")), !slices.ContainsFunc(before, isLower):
		return k.weight * leadFactor
	}
	return k.weight
}

// endsName reports whether a word after this text would end a longer name, a path or an option.
func endsName(before []byte) bool {
	n := len(before)
	return n > 0 && isLetter(before[n-1]) || n > 1 && strings.IndexByte("/-_.$", before[n-1]) >= 0 && before[n-2] != '.'
}

// startsName reports whether a word before this text would start a longer name or a path.
func startsName(after []byte) bool {
	if len(after) > 1 && (after[0] == '.' || after[0] == '-') {
		return isLetter(after[1])
	}
	return len(after) > 0 && (isLetter(after[0]) || strings.IndexByte("/_@", after[0]) >= 0)
}

// countsNone reports whether the word between two texts stands as in "0 errors",
// "no errors", "Failures: 0" or "error": null.
func countsNone(before, after []byte) bool {
	before = bytes.TrimSuffix(before, []byte(" "))
	switch string(before[bytes.LastIndexByte(before, ' ')+1:]) {
	case "0", "(0", "no", "No":
		return true
	}
	for len(after) > 0 && strings.IndexByte(`:= "`, after[0]) >= 0 {
		after = after[1:]
	}
	return len(after) > 0 && after[0] == '0' && (len(after) == 1 || strings.IndexByte(`,;)]}"`, after[1]) >= 0) ||
		hasAnyPrefix(after, "null,", "null}", "false,", "false}", "<nil>")
}

// quotesSource reports whether a line is source code after its number and a bar, as compilers quote it.
func quotesSource(text []byte) bool {
	number := bytes.TrimLeft(text, " >")
	rest := bytes.TrimLeft(number, "0123456789")
	return len(rest) < len(number) && hasAnyPrefix(rest, " | ")
}

// isPassing reports whether a line only says that a test has begun, passed or been skipped.
func isPassing(text []byte) bool {
	text = bytes.TrimSpace(text)
	return startsTest(text) || hasAnyPrefix(text, "ok ", "ok\t", "--- PASS", "--- SKIP", "PASS ", "PASS:", "✓", "✔", "√", "[       OK ]") ||
		bytes.HasSuffix(text, []byte(" OK")) || bytes.HasSuffix(text, []byte(". ok")) || containsAny(text, " PASSED", " SKIPPED (")
}

// startsTest reports whether a line says that a test has begun, or that its output goes on.
func startsTest(text []byte) bool {
	return hasAnyPrefix(text, "=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "[ RUN ", "# Subtest:")
}

// failedTest returns the name that follows FAIL or FAILED in a line, with the space before it.
func failedTest(text []byte) []byte {
	_, rest, _ := bytes.Cut(text, []byte("FAIL"))
	rest = bytes.TrimLeft(bytes.TrimPrefix(rest, []byte("ED")), ": ]")
	name, _, timed := bytes.Cut(rest, []byte(" ("))
	if !timed || len(name) == 0 || bytes.ContainsAny(name, " \t") {
		return nil
	}
	return append([]byte(" "), name...)
}

func hasAnyPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix {
			return true
		}
	}
	return false
}

func containsAny(text []byte, parts ...string) bool {
	for _, part := range parts {
		if bytes.Contains(text, []byte(part)) {
			return true
		}
	}
	return false
}

// hashPattern hashes a line without the words that have a digit, so that lines which differ
// only in times, counts and ids have the same pattern. A lone 0 is kept, as in "0 errors".
// Of a long line, it takes the part around the keyword at a position.
func hashPattern(text []byte, keywordAt int) (hash uint64) {
	text = text[max(0, keywordAt-maxCandidateBytes):min(len(text), keywordAt+maxCandidateBytes)]
	for at := 0; at < len(text); at++ {
		word, kinds := uint64(0), uint8(0)
		for ; at < len(text) && wordBytes[text[at]] != 0; at++ {
			word, kinds = word*31+uint64(text[at]), kinds|wordBytes[text[at]]
		}
		if kinds == letterByte || word == '0' && (at == len(text) || text[at] != '.') {
			hash = (hash ^ word) * 0x100000001b3
		}
	}
	return hash
}

const letterByte, digitByte = 1, 2

// wordBytes is 0 for the bytes that are no part of a word.
var wordBytes = func() (kinds [256]uint8) {
	for c := range kinds {
		if isDigit(byte(c)) {
			kinds[c] = digitByte
		} else if isLetter(byte(c)) || c >= 0x80 {
			kinds[c] = letterByte
		}
	}
	return kinds
}()
