// Command bench measures Pannier against gocloud.dev/blob, minio-go and the
// bare AWS SDK on a MinIO that it starts, and prints Markdown tables.
//
// It is a module of its own, so that the peers stay out of users' builds.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"
)

// A row is a group of comparisons that can be chosen by name.
type row struct {
	name, about string
	slow        bool
	run         func(*bench)
}

var rows = []row{
	{name: "admit", about: "admit a batch of new images", run: admitNew},
	{name: "again", about: "admit the batch again", run: admitAgain},
	{name: "open", about: "open one image, nothing cached", run: openOne},
	{name: "turns", about: "build 20 model requests with 10 images", run: buildTurns},
	{name: "cuts", about: "restore a long conversation whose results are cut", run: restoreWithCuts},
	{name: "replay", about: "what cutting results saves on recorded conversations", run: replayConversations},
	{name: "tokens", about: "the estimate of tokens, against a real tokenizer", run: judgeEstimate},
	{name: "small", about: "save a 100 KB spill", run: saveSmall},
	{name: "save", about: "save a long log", run: saveLog},
	{name: "read", about: "read the log back whole", run: readLog},
	{name: "page", about: "read 200 lines from its middle", run: pageLog},
	{name: "search", about: "search it", run: searchLog},
	{name: "validate", about: "validate each image, against decoding it", run: validateEach},
	{name: "convert", about: "fit each image to a model, against libvips", run: convertEach},
	{name: "notice", about: "what a notice adds to saving", run: runGoBenchmarks},
	{name: "history", about: "stow and restore a long history", run: runGoBenchmarks},
	{name: "clients", about: "a whole turn through each client and the service", run: runGoBenchmarks},
	{name: "mcp", about: "wrap an MCP server", run: runGoBenchmarks},
	{name: "memory", about: "peak resident memory for a 1 GiB spill and a long log", slow: true, run: measureMemory},
	{name: "load", about: "the service under load", slow: true, run: runGoBenchmarks},
}

// choose returns the rows with the given names, or all if there is none.
func choose(names []string, short bool) ([]row, error) {
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return nil, fmt.Errorf("there is no row %q; -h lists them, and flags go before them", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return short && r.slow || len(names) > 0 && !slices.Contains(names, r.name)
	}), nil
}

func usage() {
	out := flag.CommandLine.Output()
	fmt.Fprintln(out, "Usage: go run . [flags] [row...]\n\nRows:")
	for _, r := range rows {
		if r.slow {
			r.about += " (slow)"
		}
		fmt.Fprintf(out, "  %-9s %s\n", r.name, r.about)
	}
	fmt.Fprintln(out, "\nFlags:")
	flag.PrintDefaults()
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")

	s := settings{
		imageDir: os.Getenv("PANNIER_BENCH_IMAGES"), imageSide: 2048,
		logFile: os.Getenv("PANNIER_BENCH_LOG"), logBytes: 64 << 20,
		conversationFile: os.Getenv("PANNIER_BENCH_CONVERSATIONS"),
		hugeBytes:        1 << 30, delay: 20 * time.Millisecond,
	}
	short := flag.Bool("short", false, "leave out the slow rows")
	profile := flag.String("cpuprofile", "", "write a CPU profile, labelled by contender, to this `file`")
	flag.IntVar(&s.rounds, "rounds", 9, "the fewest rounds of a comparison")
	flag.DurationVar(&s.atLeast, "time", 4*time.Second, "add rounds until a comparison has taken this long")
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args(), *short)
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	t := &standalone{ctx: ctx}
	defer t.finish()
	b := newBench(t, s, os.Stdout)
	if *profile != "" {
		f, err := os.Create(*profile)
		b.must(err)
		defer f.Close()
		b.must(pprof.StartCPUProfile(f))
		defer pprof.StopCPUProfile()
	}
	b.run(chosen)
}
