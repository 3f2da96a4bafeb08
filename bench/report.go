package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A unit writes a figure.
type unit func(float64) string

func count(v float64) string        { return humanize.CommafWithDigits(v, 1) }
func mebibytes(v float64) string    { return threeDigits(v/(1<<20)) + " MiB" }
func times(v float64) string        { return threeDigits(v) + "x" }
func milliseconds(v float64) string { return threeDigits(v*1000) + " ms" }

func size(v float64) string {
	scaled, prefix := humanize.ComputeSI(v)
	if prefix == "" {
		return count(v) + " B"
	}
	return threeDigits(scaled) + " " + prefix + "B"
}

func threeDigits(v float64) string {
	if v <= 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}

func (s spread) in(u unit) string {
	if u(s.low) == u(s.high) {
		return u(s.median)
	}
	return fmt.Sprintf("%s (%s to %s)", u(s.median), u(s.low), u(s.high))
}

// A target bounds a figure. The zero target is none.
type target struct {
	relation string
	bound    float64
}

func atLeast(bound float64) target { return target{"≥", bound} }
func atMost(bound float64) target  { return target{"≤", bound} }

func (t target) metBy(v float64) bool {
	return t.relation == "≥" && v >= t.bound || t.relation == "≤" && v <= t.bound
}

// onlyIf is for a target that is set for one network.
func (t target) onlyIf(applies bool) target {
	if !applies {
		return target{}
	}
	return t
}

// A finding is one line of the summary.
type finding struct {
	row, network, figure string
	value                spread
	unit                 unit
	target               target
}

func (f finding) verdict() (target, met string) {
	if f.target.relation == "" {
		return "", ""
	}
	met = "**no**"
	if f.target.metBy(f.value.median) {
		met = "yes"
	}
	if f.target.metBy(f.value.low) != f.target.metBy(f.value.high) {
		met += ", within the spread"
	}
	return f.target.relation + " " + f.unit(f.target.bound), met
}

// A network is a link with its name in the tables.
type network struct {
	*bench
	name string
	link link
}

func (b *bench) networks() []network {
	return []network{
		{b, "loopback", link{}},
		{b, "1 Gbit/s", link{bytesPerSecond: 1e9 / 8}},
		{b, fmt.Sprintf("+%d ms", b.delay.Milliseconds()), link{delay: b.delay}},
	}
}

// find adds a figure to the summary.
func (n network) find(figure string, value spread, u unit, t target) {
	n.findings = append(n.findings, finding{n.row, n.name, figure, value, u, t})
}

// compare measures the contenders on each network and prints what each cost.
// Judge gets their results in the same order.
func (b *bench) compare(contenders []contender, judge func(network, []series)) {
	b.header("network", "contender", "rounds", "time", "against the first", "requests", "of which PUT, LIST", "sent", "received", "allocated")
	for _, n := range b.networks() {
		results, err := b.measure(n.link, contenders)
		b.must(err)
		for _, s := range results {
			b.line(n.name, s.name, strconv.Itoa(len(s.samples)), s.of(seconds).in(milliseconds), s.over(results[0], seconds).in(times),
				s.of(requests).in(count), count(s.of(puts).median)+", "+count(s.of(lists).median),
				size(s.of(sent).median), size(s.of(received).median), size(s.of(allocated).median))
		}
		judge(n, results)
	}
}

func (b *bench) section(title, about string) {
	fmt.Fprintf(b.out, "\n## %s: %s\n\n%s\n", b.row, title, about)
}

func (b *bench) header(columns ...string) {
	fmt.Fprintln(b.out)
	b.line(columns...)
	fmt.Fprintln(b.out, strings.Repeat("|---", len(columns))+"|")
}

func (b *bench) line(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(b.out, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	fmt.Fprintln(b.out, "|")
}

func (b *bench) printFindings() {
	fmt.Fprintln(b.out, "\n## Summary\n\nEach figure is Pannier's. A time below 1x is in its favour.")
	b.header("row", "network", "figure", "measured", "target", "met")
	for _, f := range b.findings {
		target, met := f.verdict()
		b.line(f.row, f.network, f.figure, f.value.in(f.unit), target, met)
	}
}
