// Package tokens estimates how many tokens a text takes, from its bytes alone.
//
// Providers publish a rule of about four bytes a token for English. Digits,
// punctuation, hashes and other scripts take more, so each byte is weighed by its
// class and that of the byte before it. The estimate is meant to err high.
package tokens

import "bytes"

// A Weight is a number of hundredths of a token.
type Weight int64

// Tokens rounds a weight up to whole tokens.
func (w Weight) Tokens() int64 { return (int64(w) + 99) / 100 }

// The classes of bytes.
const (
	lower = iota
	upper
	digit
	space
	punctuation
	twoBytes   // the first byte of a character of two: accented Latin, Cyrillic, Greek, Arabic
	threeBytes // most scripts of Asia, and symbols
	fourBytes  // emoji
	following  // any later byte of a character
)

// classes is a power of two, so that a mask spares the loop in [Weigh] its bounds checks.
const classes = 16

var classOf = func() (table [256]uint8) {
	for b := range table {
		switch {
		case b >= 'a' && b <= 'z':
			table[b] = lower
		case b >= 'A' && b <= 'Z':
			table[b] = upper
		case b >= '0' && b <= '9':
			table[b] = digit
		case b == ' ':
			table[b] = space
		case b < 0x80:
			table[b] = punctuation
		case b < 0xc0:
			table[b] = following
		case b < 0xe0:
			table[b] = twoBytes
		case b < 0xf0:
			table[b] = threeBytes
		default:
			table[b] = fourBytes
		}
	}
	return table
}()

// weights holds a byte's weight by the class before it, and then by its own. A token
// mostly starts where the class changes.
var weights = [classes][classes]uint8{
	lower:       {8, 130, 130, 0, 75, 90, 130, 250},
	upper:       {15, 35, 130, 0, 75, 90, 130, 250},
	digit:       {110, 110, 35, 30, 100, 90, 130, 250},
	space:       {80, 90, 160, 8, 90, 110, 130, 250},
	punctuation: {55, 65, 110, 20, 25, 110, 130, 250},
	following:   {50, 100, 100, 10, 75, 45, 100, 250},
}

// Weigh returns the weight of text as it is written in JSON.
func Weigh(raw []byte) (w Weight) {
	previous := uint8(space)
	for {
		plain, escape, _ := bytes.Cut(raw, []byte(`\`))
		for _, b := range plain {
			class := classOf[b] % classes
			w, previous = w+Weight(weights[previous%classes][class]), class
		}
		// An escape stands for one character.
		switch {
		case len(escape) == 0:
			return w
		case escape[0] == 'u' && len(escape) > 4:
			w, previous, raw = w+Weight(weights[previous][escapedClass(escape[1:])]), following, escape[5:]
		default:
			w, previous, raw = w+Weight(weights[previous][punctuation]), punctuation, escape[1:]
		}
	}
}

// escapedClass returns the class of the character that four hex digits name.
func escapedClass(hex []byte) uint8 {
	switch {
	case hex[0] == '0' && hex[1] == '0' && hex[2] < '8':
		return punctuation
	case hex[0] == '0' && hex[1] < '8':
		return twoBytes
	}
	return threeBytes
}
