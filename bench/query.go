package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/spill"
)

// jsonLog returns a service's log as JSON Lines, with its keys sorted as a query
// prints them. One record in fifty is an error.
func jsonLog(size int) []byte {
	random := rand.New(rand.NewPCG(5, 6))
	words := strings.Fields("cache request served upstream timeout queue retry user order session token shard")
	word := func() string { return words[random.IntN(len(words))] }
	var text []byte
	for i := 0; len(text) < size; i++ {
		level := "info"
		if random.IntN(50) == 0 {
			level = "error"
		}
		text = fmt.Appendf(text, `{"http":{"method":"GET","path":"/v1/%s/%d"},"id":%d,"level":%q,"ms":%d,"msg":"%s %s \"%s\" %s %s","tags":[%q,%q],"trace":"%016x"}`+"\n",
			word(), random.IntN(10_000), i, level, random.IntN(900), word(), word(), word(), word(), word(), word(), word(), random.Uint64())
	}
	return text
}

// searchLog compares whole commands, the start of their processes included, since
// that is what a coding agent waits for. All of them read local files.
func searchLog(b *bench) {
	dir := b.t.TempDir()
	command, file, folder := b.command(), filepath.Join(dir, "log.jsonl"), filepath.Join(dir, "store")
	output := func(program string, args ...string) []byte {
		out, err := exec.CommandContext(b.ctx, program, args...).Output()
		b.must(err)
		return out
	}
	text := jsonLog(b.logBytes)
	b.must(os.WriteFile(file, text, 0o600))
	output(testserver.Need(b.t, "zstd"), "-q", file)
	locator := string(spill.FindLocators(string(output(command, "spill", "--store", folder, file)))[0])

	race := func(figure string, most float64, ours []string, peer ...string) {
		want := output(peer[0], peer[1:]...)
		running := func(name, program string, args ...string) contender {
			return contender{name, func() trial {
				var got []byte
				return trial{
					run:   func() (err error) { got, err = exec.CommandContext(b.ctx, program, args...).Output(); return err },
					check: func() error { return sameBytes(got, want) },
				}
			}}
		}
		version, _, _ := bytes.Cut(output(peer[0], "--version"), newline)
		b.section(figure, fmt.Sprintf("`pannier %s` reads %s of JSON Lines from a folder store. The peer is %s.",
			strings.Join(ours, " "), mebibytes(float64(len(text))), version))
		results, err := b.measure(link{}, []contender{
			running("Pannier", command, append(ours, "--store", folder, locator)...),
			running(string(version), peer[0], peer[1:]...),
		})
		b.must(err)
		b.header("contender", "time")
		for _, s := range results {
			b.line(s.name, s.of(seconds).in(milliseconds))
		}
		network{b, "local", link{}}.find(figure, results[0].over(results[1], seconds), times, atMost(most))
	}
	const filter, pattern = `select(.level == "error")`, "error|fail"
	race("time to filter, against jq", 0.5, []string{"query", "-c", filter}, testserver.Need(b.t, "jq"), "-c", filter, file)
	race("time to count, against rg -z", 1.3, []string{"grep", "-ci", pattern}, testserver.Need(b.t, "rg"), "-z", "-ci", pattern, file+".zst")
	searchSession(b)
}

func searchSession(b *bench) {
	node := b.nodes(b.server.Bucket(b.t))
	saver := node().Spills()
	lines := bytes.SplitAfter(jsonLog(b.logBytes/32), newline)
	var drafts []spill.Draft
	for i := 0; i+5 < len(lines) && len(drafts) < 2000; i += 5 {
		d, err := saver.Draft(string(bytes.Join(lines[i:i+5], nil)))
		b.must(err)
		drafts = append(drafts, d)
	}
	b.must(saver.SaveDrafts(b.ctx, session, drafts...))
	scope, err := spill.NewScope(session)
	b.must(err)
	b.section("a whole session", fmt.Sprintf("A new node searches %d spills of about 1 kB for the one line that matches.", len(drafts)))
	b.compare([]contender{{"Pannier", func() trial {
		spills, result := node().Spills(), spill.SessionResult{}
		return trial{
			run: func() (err error) {
				result, err = spills.SearchAll(b.ctx, scope, spill.Query{Pattern: `"id":7,`}, "")
				return err
			},
			check: func() error {
				return sameBytes(fmt.Append(nil, result.Matches, result.Searched), fmt.Append(nil, 1, len(drafts)))
			},
		}
	}}}, func(n network, r []series) {
		n.find("time to search a whole session", r[0].of(seconds), milliseconds, target{})
	})
}
