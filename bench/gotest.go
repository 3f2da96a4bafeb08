package main

import (
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
)

// A goBenchmark is one that lives with its package, in the main module.
type goBenchmark struct {
	row, pkg, name string
	runs           int
	about          string
	targets        map[string]target // by the unit of a figure
}

var goBenchmarks = []goBenchmark{
	{
		"convert", "./internal/image/fit", "BenchmarkAgainstLibvips", 5,
		"Median processor time to 2,000 px on one thread. The time that the vips command takes to start is not counted.",
		map[string]target{"x-libvips": atMost(1.3)},
	},
	{"notice", "./spill", "BenchmarkNotice", 3, "The processor time that a notice adds to saving 64 MiB.", map[string]target{"added/save": atMost(0.4)}},
	{
		"history", "./history", "BenchmarkWarmRestore", 20, "500 turns and 30 screenshots, against json.Valid on the output.",
		map[string]target{"x-json.Valid": atMost(1), "requests": atMost(0), "conversions": atMost(0)},
	},
	{"history", "./history", "BenchmarkStowEightImages", 10, "Against decoding their base64 and admitting them.", map[string]target{"x-admit": atMost(1.3)}},
	{"history", "./history", "BenchmarkTenTimesTheTurns", 10, "5,000 turns against 500.", map[string]target{"x-tenth": atMost(12)}},
	{
		"clients", "./integration/clients", "BenchmarkTurn", 21, "A turn of 200, with 30 screenshots, against a host that only serialises the same request.",
		map[string]target{"ratio": atMost(2)},
	},
	{"mcp", "./integration/mcpwrap", "BenchmarkSmallCall", 3000, "What the wrapper adds to a call.", map[string]target{"median-ms-gained": atMost(1)}},
	{"mcp", "./integration/mcpwrap", "BenchmarkLargeResult", 3, "The wrapper's peak memory, against a result of 50 MB.", map[string]target{"peak/size": atMost(4)}},
	{
		"load", "./integration", "BenchmarkServiceLoad", 1,
		"Many clients use two replicas. The benchmark fails if an acknowledged write is lost or wrong.",
		map[string]target{"peak-MiB": atMost(512)},
	},
	{
		"load", "./integration", "BenchmarkServiceFairness", 1, "One tenant's small requests beside another at full load, against their quiet time.",
		map[string]target{"slowdown": atMost(5)},
	},
	{"load", "./integration", "BenchmarkServiceThumbnail", 1, "One tenant's thumbnails, alone and beside another's twelve very large restores.", nil},
}

// runGoBenchmarks runs those of the current row.
func runGoBenchmarks(b *bench) {
	for _, g := range goBenchmarks {
		if g.row == b.row {
			b.section(fmt.Sprintf("`%s` in `%s`", g.name, g.pkg), g.about)
			g.report(b, b.goTool("test", "-run=^$", "-bench=^"+g.name+"$", fmt.Sprintf("-benchtime=%dx", g.runs), g.pkg))
		}
	}
}

func convertEach(b *bench) {
	if b.imageDir == "" {
		b.section("fitting images", "Not measured: this row needs real images in PANNIER_BENCH_IMAGES.")
		return
	}
	runGoBenchmarks(b)
}

// goTool runs the go command in the main module.
func (b *bench) goTool(args ...string) string {
	cmd := exec.CommandContext(b.ctx, "go", args...)
	cmd.Dir = ".."
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.must(fmt.Errorf("%s: %w\n%s", cmd, err, out))
	}
	return string(out)
}

// report reads result lines: a name, a count of runs, and pairs of figure and unit.
func (g goBenchmark) report(b *bench, output string) {
	b.header("benchmark", "figures")
	judged := make(map[string]bool)
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if !strings.HasPrefix(line, g.name) || len(fields) < 4 {
			continue
		}
		var figures []string
		for pairs := fields[2:]; len(pairs) >= 2; pairs = pairs[2:] {
			value, err := strconv.ParseFloat(pairs[0], 64)
			b.must(err)
			unit := pairs[1]
			figures = append(figures, figure(value)+" "+unit)
			if t, ok := g.targets[unit]; ok {
				judged[unit] = true
				network{bench: b}.find(fields[0]+": "+unit, exactly(value), figure, t)
			}
		}
		b.line(fields[0], strings.Join(figures, "; "))
	}
	if len(judged) < len(g.targets) {
		b.must(fmt.Errorf("%s did not report every figure that has a target:\n%s", g.name, output))
	}
}

// figure keeps three digits of a ratio, and all of a count.
func figure(v float64) string {
	if v > 0 && v < 100 && v != math.Trunc(v) {
		return threeDigits(v)
	}
	return count(v)
}
