package preview

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/pannier/pannier/internal/text/shown"
)

// This file gives each candidate line of a log a value. The figures were chosen
// on real failed builds, where none of them proved delicate.

const (
	// A failure that is seen n times is worth n to the power of minus this.
	frequencyPower = 0.15

	// A line passes these shares of its value to its neighbours.
	toNext, toNextIndented, toPrevious = 0.8, 0.93, 0.6

	// The line of a failed exit gains exitBonus, and its value grows by exitFactor
	// times itself. Both fade over so many lines before it.
	exitBonus, exitBonusLines   = 0.7, 16.0
	exitFactor, exitFactorLines = 2.0, 50.0

	// Each line of a pattern is worth this share of the one before it.
	similarShare = 0.85
	// A pattern seen more often than this is shown only once.
	foldAbove = 20

	minValue = 0.1
)

// A choice is a candidate as it would be shown, with its value.
type choice struct {
	*candidate
	shown    string
	replaced bool // some of its bytes are not UTF-8
	repeats  int  // how many failure lines of the log have its pattern
	alike    int  // how many candidates have it, whether or not they are failures
	value    float64
}

// choices returns the candidates that have a letter or a digit, in order.
func (s *logSummary) choices() (lines []*choice) {
	candidates, alike := s.candidates(), map[uint64]int{}
	for i := range candidates {
		c := &candidates[i]
		text, loss := shown.Line(c.text)
		text = tidy(text)
		if !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			continue
		}
		line := &choice{candidate: c, shown: text, replaced: loss.Replaced}
		if c.weight > 0 {
			line.repeats = s.repeats[c.pattern]
		} else {
			c.pattern = hashPattern([]byte(text))
		}
		lines = append(lines, line)
		alike[c.pattern]++
	}
	for _, c := range lines {
		c.alike = alike[c.pattern]
	}
	return lines
}

// spreadFailures values each failure, and the lines around it. Those that follow
// it, such as a stack trace, get more than those that lead up to it.
func spreadFailures(lines []*choice) {
	near := func(i int) bool { return lines[i].index-lines[i-1].index <= linesBeforeFailure }
	for i, c := range lines {
		c.value = c.weight / math.Pow(float64(max(1, c.repeats)), frequencyPower)
		if i == 0 || !near(i) {
			continue
		}
		share := toNext
		if isIndented(c.shown) {
			share = toNextIndented
		}
		c.value = max(c.value, lines[i-1].value*share)
	}
	for i := len(lines) - 1; i > 0; i-- {
		if near(i) {
			lines[i-1].value = max(lines[i-1].value, lines[i].value*toPrevious)
		}
	}
}

func isIndented(text string) bool { return text[0] == ' ' || text[0] == '\t' }

// favourExits raises the value of what comes shortly before a failed exit,
// whatever its words. If the log reports none, its end counts as half of one.
func favourExits(lines []*choice, end int64) {
	exit, strength := end, 0.5
	if slices.ContainsFunc(lines, func(c *choice) bool { return c.exit }) {
		strength = 0 // what follows the last exit is cleaning up
	}
	for _, c := range slices.Backward(lines) {
		if c.exit {
			exit, strength = c.index, 1
		}
		distance := float64(exit - c.index)
		c.value += strength * (c.value*exitFactor/(1+distance/exitFactorLines) + exitBonus*math.Exp(-distance/exitBonusLines))
	}
}

// rank returns the lines that are worth showing, best first. It drops repeated
// lines, and counts similar and long ones for less.
func rank(lines []*choice) []*choice {
	byValue := func(a, b *choice) int { return cmp.Compare(b.value, a.value) }
	slices.SortStableFunc(lines, byValue)
	texts, patterns := map[string]bool{}, map[uint64]float64{}
	for _, c := range lines {
		similar := patterns[c.pattern]
		if texts[c.shown] || similar > 0 && max(c.repeats, c.alike) > foldAbove {
			c.value = 0
			continue
		}
		texts[c.shown], patterns[c.pattern] = true, similar+1
		c.value *= math.Pow(similarShare, similar) * math.Pow(80/float64(20+min(len(c.shown), shownLineBytes)), 0.25)
	}
	lines = slices.DeleteFunc(lines, func(c *choice) bool { return c.value < minValue })
	slices.SortStableFunc(lines, byValue)
	return lines
}
