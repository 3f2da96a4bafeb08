package preview

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode"
)

// This file gives each candidate line of a log a value. The figures were chosen
// on real failed builds, where none of them proved delicate.

const (
	// The weight of a failure that is seen n times is divided by n to this power.
	frequencyPower = 0.15

	// A line passes these shares of its value to its neighbours.
	toNext, toNextIndented, toPrevious = 0.8, 0.93, 0.6
	toNextPart                         = 0.4 // of the same long line

	// The line of a failed exit gains exitBonus, plus exitFactor times its own value. The lines
	// before it gain less of each, over a distance of about exitBonusLines and exitFactorLines.
	exitBonus, exitBonusLines   = 0.7, 16.0
	exitFactor, exitFactorLines = 2.0, 50.0

	// Each line of a pattern is worth this share of the one before it.
	similarShare = 0.85
	// A pattern seen more often than this is shown only once.
	foldAbove = 20

	// A line that is worth less is never shown.
	minValue = 0.1

	// Candidates whose numbers differ by no more than this are taken to have only blank lines between them.
	maxBlankLines = 3
)

// A choice is a candidate with its value.
type choice struct {
	*candidate
	plain   []byte // its text without colours or a timestamp
	index   int64  // its position, in lines; blank lines do not count, and the parts of a long line do
	passing bool   // it says that a test passed, or stands under such a line
	repeats int    // how many failure lines of the log have its pattern
	alike   int    // how many candidates have it, whether or not they are failures
	value   float64
}

// rank returns the lines that are worth showing, best first. If the log is of something
// that failed, what comes last counts for more.
func (s *logScanner) rank(candidates []*candidate, failed bool) (picks []*pick) {
	lines := s.choices(candidates)
	spreadFailures(lines)
	if failed && len(lines) > 0 {
		favourExits(lines, lines[len(lines)-1].index+1)
	}
	favourTestOutput(lines)
	counted := map[uint64]bool{}
	for _, c := range withoutRepeats(lines) {
		if c.repeats > 1 && !counted[c.pattern] {
			c.suffix = fmt.Sprintf(" [×%d]", c.repeats)
		} else if c.alike > foldAbove {
			c.suffix = fmt.Sprintf(" [×%d or more]", c.alike) // only failures are counted in the whole log
		}
		if c.urgency = min(c.weight, clearWeight); c.owner != nil {
			c.urgency = stressedWeight
		}
		picks, counted[c.pattern] = append(picks, &c.pick), true
	}
	return picks
}

// choices returns the candidates that have a letter or a digit, in order.
func (s *logScanner) choices(candidates []*candidate) (lines []*choice) {
	alike, index := map[uint64]int{}, int64(0)
	for i, c := range candidates {
		if index++; i > 0 && c.number-candidates[i-1].number > maxBlankLines {
			index += c.number - candidates[i-1].number - 1
		}
		line := &choice{candidate: c, plain: plain(c.text), index: index}
		if !bytes.ContainsFunc(line.plain, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			continue
		}
		if seen := s.repeats[c.pattern]; c.weight > 0 && seen != nil {
			line.repeats = seen.count
		} else if c.weight == 0 {
			c.pattern = hashPattern(line.plain, 0)
			line.passing = !c.exit && (isPassing(line.plain) || c.heading != nil && isPassing(plain(c.heading.text)) && !startsTest(plain(c.heading.text)))
		}
		lines = append(lines, line)
		alike[c.pattern]++
	}
	isClear := func(i int) bool {
		return 0 <= i && i < len(lines) && lines[i].weight >= clearWeight && lines[i].repeats <= foldAbove
	}
	for i, c := range lines {
		// The line after a clear failure often says where it is, however many others look the same.
		// In a long line of markup, the tag before the failure does.
		if !isClear(i-1) && (!isClear(i+1) || !lines[i+1].continued) {
			c.alike = alike[c.pattern]
		}
	}
	return lines
}

// spreadFailures values each failure, and the lines around it. Those that follow
// it, such as a stack trace, get more than those that lead up to it.
func spreadFailures(lines []*choice) {
	near := func(i int) bool { return lines[i].index-lines[i-1].index <= linesBeforeFailure }
	for i, c := range lines {
		c.value = c.weight / math.Pow(float64(max(1, c.repeats)), frequencyPower)
		if i == 0 || !near(i) || c.passing {
			continue
		}
		share := toNext
		if c.continued {
			share = toNextPart
		} else if isIndented(c.plain) {
			share = toNextIndented
		}
		c.value = max(c.value, lines[i-1].value*share)
	}
	for i := len(lines) - 1; i > 0; i-- {
		if near(i) && !lines[i-1].passing {
			lines[i-1].value = max(lines[i-1].value, lines[i].value*toPrevious)
		}
	}
}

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
		if c.continued && c.weight == 0 {
			continue
		}
		distance := float64(exit - c.index)
		c.value += strength * (c.value*exitFactor/(1+distance/exitFactorLines) + exitBonus*math.Exp(-distance/exitBonusLines))
	}
}

// favourTestOutput values what a failed test printed as highly as the line that says it failed.
func favourTestOutput(lines []*choice) {
	values := map[int64]float64{}
	for _, c := range slices.Backward(lines) {
		if values[c.offset] = c.value; c.owner != nil {
			c.value = max(c.value, values[c.owner.offset])
		}
	}
}

// withoutRepeats returns the lines that are worth showing, best first. It drops passing
// and repeated lines, and counts similar and long ones for less.
func withoutRepeats(lines []*choice) []*choice {
	byValue := func(a, b *choice) int { return cmp.Compare(b.value, a.value) }
	slices.SortStableFunc(lines, byValue)
	texts, patterns := map[string]bool{}, map[uint64]float64{}
	for _, c := range lines {
		similar := patterns[c.pattern]
		if c.passing || texts[string(c.plain)] && c.owner == nil || similar > 0 && max(c.repeats, c.alike) > foldAbove {
			c.value = 0
			continue
		}
		texts[string(c.plain)], patterns[c.pattern] = true, similar+1
		c.value *= math.Pow(similarShare, similar) * math.Sqrt(math.Sqrt(80/float64(20+min(len(c.plain), shownLineBytes))))
	}
	lines = slices.DeleteFunc(lines, func(c *choice) bool { return c.value < minValue })
	slices.SortStableFunc(lines, byValue)
	return lines
}
