package table

import (
	"slices"
	"strings"
	"unicode"
)

// maxDigits is the longest whole number that is not taken for an id. A float64,
// and so most programs that a result goes on to, would round a longer one.
const maxDigits = 15

// A numeral is a cell as a number. Its two readings are in JSON's syntax, and are
// empty if the cell is no number with that decimal mark.
type numeral struct {
	withPoint, withComma string
	unit                 string // a currency or %
	isCode               bool   // it has only digits, but a leading zero or too many
}

func (n numeral) isNumber() bool { return n.withPoint != "" || n.withComma != "" }
func (n numeral) isAmbiguous() bool {
	return n.withPoint != "" && n.withComma != "" && n.withPoint != n.withComma
}

var (
	missingMarks = []string{"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", `\N`, "-", "–", "—"}
	currencies   = []string{"USD", "EUR", "GBP", "CHF", "JPY"}
)

// isMissing reports whether a cell stands for no value, if its column is not text.
func isMissing(cell string) bool { return len(cell) <= 4 && slices.Contains(missingMarks, cell) }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// readNumeral reads a cell with no space around it.
func readNumeral(cell string) (n numeral) {
	// The digits have a sign and a unit around them, in any order.
	first, last := strings.IndexAny(cell, "0123456789"), strings.LastIndexAny(cell, "0123456789")
	if first < 0 {
		return numeral{}
	}
	if first > 0 && (cell[first-1] == '.' || cell[first-1] == ',') {
		first--
	}
	body, sign := cell[first:last+1], ""
	if before, after := cell[:first], cell[last+1:]; before+after != "" {
		var ok bool
		if sign, n.unit, ok = readAffixes(before, after); !ok {
			return numeral{}
		}
	}
	if isDigits(body) {
		isPhone := cell[0] == '+' && len(body) > 7
		if n.isCode = len(body) > maxDigits || len(body) > 1 && body[0] == '0' || isPhone; !n.isCode {
			n.withPoint, n.withComma = sign+body, sign+body
		}
		return n
	}
	exponent := ""
	if e := strings.IndexAny(body, "eE"); e >= 0 {
		body, exponent = body[:e], body[e:]
		if digits := strings.TrimLeft(exponent[1:], "+-"); !isDigits(digits) || len(digits) > 3 || len(exponent) > len(digits)+2 {
			return numeral{}
		}
	}
	if digits := readDigits(body, "."); digits != "" {
		n.withPoint = sign + digits + exponent
	}
	if digits := readDigits(body, ","); digits != "" {
		n.withComma = sign + digits + exponent
	}
	return n
}

// readAffixes reads what stands before and after the digits, as in -$5, 5 € and (5).
func readAffixes(before, after string) (sign, unit string, ok bool) {
	unit = strings.ReplaceAll(before+after, "−", "-")
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		unit = strings.Replace(strings.Replace(unit, "(", "-", 1), ")", "", 1)
	}
	if strings.Contains(unit, "-") {
		sign, unit = "-", strings.Replace(unit, "-", "", 1)
	} else if strings.HasPrefix(before, "+") {
		unit = unit[1:]
	}
	unit = strings.TrimSpace(unit)
	runes := []rune(unit)
	return sign, unit, unit == "" || unit == "%" || len(runes) == 1 && unicode.Is(unicode.Sc, runes[0]) || slices.Contains(currencies, unit)
}

// readDigits returns a number without its thousands separators and with a decimal
// point, or "" if it is malformed for the given decimal mark.
func readDigits(text, mark string) string {
	whole, fraction, hasMark := strings.Cut(text, mark)
	if hasMark {
		if !isDigits(fraction) {
			return ""
		}
		if fraction = "." + fraction; whole == "" {
			whole = "0"
		}
	}
	if at := strings.IndexFunc(whole, func(r rune) bool { return r < '0' || r > '9' }); at >= 0 {
		separator := string([]rune(whole[at:min(len(whole), at+3)])[0])
		groups := strings.Split(whole, separator)
		if !strings.ContainsAny(separator, ".,' ’\u00a0\u202f\u2009") || at == 0 || at > 3 || whole[0] == '0' {
			return ""
		}
		for i, group := range groups[1:] {
			isIndian := len(group) == 2 && separator == "," && i < len(groups)-2 // as in 12,34,567
			if len(group) != 3 && !isIndian {
				return ""
			}
		}
		whole = strings.Join(groups, "")
	}
	if !isDigits(whole) || len(whole) > 1 && whole[0] == '0' {
		return ""
	}
	return whole + fraction
}
