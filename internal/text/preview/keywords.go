package preview

import (
	"encoding/binary"
	"slices"
	"sync"
)

// The weights of a line of a log. A line that says nothing of failure weighs 0.
const (
	warningWeight  = 0.2
	troubleWeight  = 0.4 // "not found", or any text in red
	failureWeight  = 0.5 // "failed"
	stressedWeight = 1.0 // "FAILED" or "error:"

	leadFactor = 1.5 // for a keyword that opens its line, or follows a colon

	// From this weight on, a line is a clear failure and not a word in passing.
	clearWeight = failureWeight * leadFactor
)

// A keyword is the start of a word or phrase, in lower case. It has at least four bytes.
type keyword struct {
	text   string
	weight float64
}

const exitWord = "exit"

// redCodes are parts of the escapes that turn text red.
var redCodes = []string{"[31m", ";31m", "[31;", "[91m"}

// These are parts of the escapes for green, and for the bold cyan in which CI
// services echo a script before they run it.
const greenCode, commandCode = "32m", "[36;1m"

// keywords name no project, tool or CI service.
var keywords = slices.Concat(
	weighing(failureWeight, "error", "err!", "fail", "fatal", "panic", "exception", "traceback", "assertion", "crash",
		"abort", "segmentation", "caused by", "not ok", "✗ ", "✘ ", "✖ ", "✕ ", " × ", "⨯ ", "❌ ", "错误", "失败", "エラー", "失敗"),
	weighing(troubleWeight, "cannot", "can't", "could not", "couldn't", "unable to", "does not", "not found", "not defined",
		"no such", "denied", "refused", "undefined", "unresolved", "expected", "unexpected", ", want", "invalid", "illegal",
		"missing", "mismatch", "timed out", "killed", "out of memory", "data race", "conflict", "exceeded", "not allowed", "no space left"),
	weighing(warningWeight, "warning:"),
	// These weigh nothing, but make a line worth a closer look.
	weighing(0, exitWord),
	weighing(0, redCodes...),
)

func weighing(weight float64, texts ...string) (list []keyword) {
	for _, text := range texts {
		list = append(list, keyword{text, weight})
	}
	return list
}

// A keywordIndex makes the search for keywords fast, since every byte of a log
// passes through it. The search hashes four bytes at every second position. If a
// keyword is there, those are its bytes 0 to 3, or else its bytes 1 to 4.
type keywordIndex struct {
	hashes      [1 << 15]uint8 // 1 for the hashes of keywords
	byFirstByte [256][]keyword // by the byte with caseBit set
}

// caseBit is all that tells a lower-case letter from its capital.
const caseBit = 0x20

var keywordIndexOnce = sync.OnceValue(func() *keywordIndex {
	x := new(keywordIndex)
	for _, k := range keywords {
		first := k.text[0] | caseBit
		x.byFirstByte[first] = append(x.byFirstByte[first], k)
		for next := range byte(8) {
			text := append([]byte(k.text), next)
			x.hashes[hashFour(text)], x.hashes[hashFour(text[1:])] = 1, 1
		}
	}
	return x
})

// hashFour hashes the first four bytes of b, ignoring the case of letters. It takes only three
// bits of the last byte. That byte may be any where it follows a short keyword, and a hash
// for each of its values would fill the index.
func hashFour(b []byte) uint32 {
	return (binary.LittleEndian.Uint32(b) & 0x07dfdfdf) * 0x9e3779b1 >> 17
}

// findKeyword returns the first keyword in text at or after from, and its
// position, which is len(text) if there is none.
func findKeyword(text []byte, from int) (keyword, int) {
	index := keywordIndexOnce()
	hashes, last := &index.hashes, len(text)-4
	for probe := from; probe <= last+1; probe += 2 {
		for ; probe+18 <= len(text); probe += 16 { // this loop is most of the work of a notice
			b := text[probe : probe+18 : probe+18]
			if hashes[hashFour(b)]|hashes[hashFour(b[2:])]|hashes[hashFour(b[4:])]|hashes[hashFour(b[6:])]|
				hashes[hashFour(b[8:])]|hashes[hashFour(b[10:])]|hashes[hashFour(b[12:])]|hashes[hashFour(b[14:])] != 0 {
				break
			}
		}
		for probe <= last && hashes[hashFour(text[probe:probe+4])] == 0 {
			probe += 2
		}
		for at := max(from, probe-1); at <= min(probe, last); at++ {
			for _, k := range index.byFirstByte[text[at]|caseBit] {
				if hasPrefixFold(text[at:], k.text) {
					return k, at
				}
			}
		}
	}
	return keyword{}, len(text)
}

// hasPrefixFold reports whether text starts with prefix, in either case.
func hasPrefixFold(text []byte, prefix string) bool {
	for i := range len(prefix) {
		if i == len(text) || text[i] != prefix[i] && (!isUpper(text[i]) || text[i]|caseBit != prefix[i]) {
			return false
		}
	}
	return true
}

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c | caseBit) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
