// Score-notices measures how often a notice shows why a build failed:
//
//	go run ./scripts/score-notices [-v] LOGS.jsonl
//
// Each line of the file is an object with a "set", a "name", a whole "log", and the
// lines of it that were labelled as the "cause". The file may be compressed with zstd.
// A labelled line counts as shown if its first 100 letters and digits, without colour
// codes and timestamps, are in the notice.
//
// The figures in docs/performance.md are for the logs of over 50,000 bytes in parts of
// LogChunks (Brandt, Panichella, Zaidman and Beller, MSR 2020) and of CiDiff's breakages
// (Hubner, Falleri, Uricaru, Degueule and Durieux, ISSTA 2025), as their authors labelled
// them. Neither is part of this repository.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
)

type labelledLog struct {
	Set, Name, Log string
	Cause          []string
}

func main() {
	verbose := flag.Bool("v", false, "print the score of each log")
	flag.Parse()
	if log.SetFlags(0); flag.NArg() != 1 {
		log.Fatal("usage: score-notices [-v] LOGS.jsonl")
	}
	shares, err := scoreFile(flag.Arg(0), *verbose)
	if err != nil {
		log.Fatal(err)
	}
	for _, set := range slices.Sorted(maps.Keys(shares)) {
		var some, sum float64
		for _, share := range shares[set] {
			if sum += share; share > 0 {
				some++
			}
		}
		n := float64(len(shares[set]))
		fmt.Printf("%s: %.0f logs, cause shown in %.1f%%, %.1f%% of its lines\n", set, n, 100*some/n, 100*sum/n)
	}
}

// scoreFile returns, for each set, the share of each log's labelled lines that its notice shows.
func scoreFile(path string, verbose bool) (map[string][]float64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".zst") {
		unpacked, err := zstd.NewReader(file)
		if err != nil {
			return nil, err
		}
		defer unpacked.Close()
		text = unpacked
	}
	spills, err := spill.New(new(memstore.Backend), spill.Options{})
	if err != nil {
		return nil, err
	}
	shares := map[string][]float64{}
	for logs := json.NewDecoder(text); ; {
		var l labelledLog
		if err := logs.Decode(&l); errors.Is(err, io.EOF) {
			return shares, nil
		} else if err != nil {
			return nil, err
		}
		notice, err := spills.Spill(context.Background(), "logs", strings.NewReader(l.Log))
		if err != nil {
			return nil, err
		}
		share := shareShown(l.Cause, notice.Text)
		if shares[l.Set] = append(shares[l.Set], share); verbose {
			fmt.Printf("%3.0f%% %s\n", 100*share, l.Name)
		}
	}
}

func shareShown(cause []string, notice string) float64 {
	wanted, shown := map[string]bool{}, 0.0
	for _, line := range cause {
		line = lettersAndDigits(line)
		wanted[line[:min(len(line), 100)]] = true
	}
	notice = lettersAndDigits(notice)
	for line := range wanted {
		if strings.Contains(notice, line) {
			shown++
		}
	}
	return shown / float64(max(1, len(wanted)))
}

var (
	decoration      = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|\[[0-9;]*[mK]|(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z `)
	notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

func lettersAndDigits(text string) string {
	return notAlphanumeric.ReplaceAllString(decoration.ReplaceAllString(text, ""), "")
}
