package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

// toolLoop returns a request in which the model has made so many calls. Each result has a kilobyte of log.
func toolLoop(calls int) []byte {
	var messages strings.Builder
	for i := range calls {
		fmt.Fprintf(&messages, `,{"role":"assistant","content":[{"type":"tool_use","id":"%d","name":"run","input":{"command":"make"}}]}`+
			`,{"role":"user","content":[{"type":"tool_result","tool_use_id":"%[1]d","content":%s}]}`, i, quote(string(testtext.Log(1000, uint64(i)))))
	}
	return []byte(`{"model":"m","messages":[{"role":"user","content":"Fix the build."}` + messages.String() + `]}`)
}

// cutting restores a request as a session, and returns the number of results that were cut.
func (b *bench) cutting(node *pannier.Pannier, session string, request []byte, resultTokens int64) (cut int, err error) {
	profile, err := history.Preset("anthropic")
	b.must(err)
	profile.ResultTokens = resultTokens
	scope, err := spill.NewScope(session)
	b.must(err)
	d, err := node.Histories().Restore(b.ctx, request, history.RestoreOptions{Profile: &profile, Scope: scope})
	if err != nil {
		return 0, err
	}
	for _, c := range d.Report() {
		switch c.Action {
		case history.Unsaved:
			return 0, errors.New(c.Detail)
		case history.Cut:
			cut++
		}
	}
	return cut, nil
}

func restoreWithCuts(b *bench) {
	b.section("restoring with cuts", "A tool loop whose results have a kilobyte each. The cut takes 30 results; "+
		"the other two restore 500 turns whose old results are already saved.")
	nodes, long, short := b.nodes(b.server.Bucket(b.t)), toolLoop(500), toolLoop(40)
	warm, sessions := nodes(), 0
	cutInLong, err := b.cutting(warm, "long", long, 20_000)
	b.must(err)
	entry := func(name string, want int, prepare func() func() (int, error)) contender {
		return contender{name, func() trial {
			restore, got := prepare(), 0
			return trial{
				run: func() (err error) { got, err = restore(); return err },
				check: func() error {
					if got != want || got == 0 {
						return fmt.Errorf("%d results were cut, not %d", got, want)
					}
					return nil
				},
			}
		}}
	}
	b.compare([]contender{
		entry("a warm turn", cutInLong, func() func() (int, error) {
			return func() (int, error) { return b.cutting(warm, "long", long, 20_000) }
		}),
		entry("a cut", 30, func() func() (int, error) {
			sessions++
			return func() (int, error) { return b.cutting(warm, fmt.Sprint("short-", sessions), short, 1) }
		}),
		entry("a cold node", cutInLong, func() func() (int, error) {
			node := nodes()
			return func() (int, error) { return b.cutting(node, "long", long, 20_000) }
		}),
	}, func(n network, r []series) {
		n.find("a warm turn's requests", r[0].of(requests), count, atMost(0))
		n.find("a cut of 30 results", r[1].of(seconds), milliseconds, atMost(0.15).onlyIf(n.link.delay > 0))
		n.find("500 turns on a cold node", r[2].of(seconds), milliseconds, atMost(1).onlyIf(n.link.delay > 0))
	})
}
