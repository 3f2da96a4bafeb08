package spill

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/text/shown"
)

const (
	// escapeAllowance is how many stored bytes are read for each byte of a budget
	// when escapes take none of it. Text with more escapes gives a shorter page.
	escapeAllowance = 4
	// longEscape is longer than any colour code, and than most links.
	longEscape = 256
)

// A view is a way to turn stored bytes into text: valid UTF-8 with no NUL, and
// for a model, with no terminal escapes either.
type view struct{ dropEscapes bool }

// text returns raw as it is shown, and whether any byte was replaced by U+FFFD.
func (v view) text(raw []byte) (text string, lossy bool) {
	if v.dropEscapes {
		raw = shown.StripEscapes(raw)
	}
	return shown.Text(raw)
}

// width returns how many bytes raw takes when shown.
func (v view) width(raw []byte) int {
	text, _ := v.text(raw)
	return len(text)
}

// reach returns how many stored bytes to read in order to fill a budget. A few
// bytes more show whether the budget ends inside a character.
func (v view) reach(budget int) int64 {
	if v.dropEscapes {
		return min(escapeAllowance*int64(budget), maxPageBytes) + longEscape
	}
	return int64(budget) + utf8.UTFMax
}

// fitHead returns the length of the longest start of raw that is shown in at
// most budget bytes, and splits no character or dropped escape.
func (v view) fitHead(raw []byte, budget int) int {
	if !v.dropEscapes {
		return shown.FitHead(raw, budget)
	}
	for at, stretch := range shown.Stretches(raw) {
		if n := shown.FitHead(stretch, budget); n < len(stretch) {
			return at + n
		}
		budget -= v.width(stretch)
	}
	return len(raw)
}

// fitTail is like fitHead, but returns the start of the longest end of raw.
func (v view) fitTail(raw []byte, budget int) int {
	if !v.dropEscapes {
		return shown.FitTail(raw, budget)
	}
	var bounds [][2]int
	for at, stretch := range shown.Stretches(raw) {
		bounds = append(bounds, [2]int{at, at + len(stretch)})
	}
	for _, b := range slices.Backward(bounds) {
		stretch := raw[b[0]:b[1]]
		if skip := shown.FitTail(stretch, budget); skip > 0 {
			return b[0] + skip
		}
		budget -= v.width(stretch)
	}
	return 0
}

// safeEnd returns where to stop showing raw, which was cut off after [view.reach]
// bytes, and so may end in the middle of a character or an escape.
func (v view) safeEnd(raw []byte) int {
	if v.dropEscapes {
		from := len(raw) - longEscape
		if i := bytes.LastIndexByte(raw[from:], shown.Escape); i >= 0 {
			return from + i
		}
	}
	return characterStart(raw, len(raw)-utf8.UTFMax)
}

// safeStart is like safeEnd, for the start of raw.
func (v view) safeStart(raw []byte) int {
	if v.dropEscapes {
		if i := bytes.IndexByte(raw[1:longEscape], shown.Escape); i >= 0 {
			return i + 1
		}
	}
	return characterStart(raw, utf8.UTFMax)
}

// characterStart returns the start of the character that holds raw[i].
func characterStart(raw []byte, i int) int {
	for start := i; start >= max(0, i-utf8.UTFMax+1) && i < len(raw); start-- {
		if utf8.RuneStart(raw[start]) {
			if _, size := utf8.DecodeRune(raw[start:]); start+size > i {
				return start
			}
			break
		}
	}
	return i
}
