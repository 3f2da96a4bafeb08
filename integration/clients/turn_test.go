package clients

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
)

// BenchmarkTurn times a whole turn of a long conversation through each client and
// the service. The turn stows a new screenshot, and takes the stowed history to the
// point where the SDK would send it. Its peer is a host without Pannier, which only
// serialises the same request, from base64 that it has in memory. In the last case both
// hosts first parse their logs, as one must that keeps nothing between turns.
// The two hosts take turns, and each time is the median of b.N rounds.
//
//	go test ./integration/clients -run '^$' -bench Turn -benchtime 21x
func BenchmarkTurn(b *testing.B) {
	f, request := newFleet(b), filepath.Join(b.TempDir(), "request.json")
	check(b, os.WriteFile(request, longRequest(b, 200, 30), 0o600))
	client, node := inRepo(b, "clients/typescript"), inRepo(b, ".tools/bin/node")
	run(b, client, f.env(b), node, "node_modules/typescript/bin/tsc")
	env := append(f.env(b), "PYTHONPATH="+inRepo(b, "clients/python/src"))

	// Each program is run as COMMAND REQUEST ROUNDS, and prints the two times in milliseconds.
	for _, c := range []struct {
		name    string
		command []string
	}{
		{"Python", []string{inRepo(b, ".tools-python/bin/python"), inRepo(b, "clients/python/tests/time_turn.py")}},
		{"TypeScript", []string{node, "test/time-turn.js", "fetch"}},
		{"AI SDK", []string{node, "test/time-turn.js", "ai-sdk"}},
		{"AI SDK from a log", []string{node, "test/time-turn.js", "ai-sdk-log"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var turn, peer float64
			_, err := fmt.Sscan(run(b, client, env, append(c.command, request, strconv.Itoa(b.N))...), &turn, &peer)
			check(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(turn, "ms/turn")
			b.ReportMetric(peer, "ms/peer")
			b.ReportMetric(turn/peer, "ratio")
		})
	}
}

// longRequest returns a request to Anthropic with a call and its result for each turn.
// Screenshots of about 500 kB are spread among the results, and the last is one.
func longRequest(t testing.TB, turns, screenshots int) []byte {
	type object = map[string]any
	messages := []object{{"role": "user", "content": "Mend the page."}}
	for n := range turns {
		id, output := fmt.Sprint("toolu_", n), object{"type": "text", "text": strings.Repeat(fmt.Sprintf("line %d of \"output\"\n", n), 50)}
		if (n+1)*screenshots/turns > n*screenshots/turns {
			data := base64.StdEncoding.EncodeToString(testimage.PNG(640, 400, uint64(n)))
			output = object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": data}}
		}
		messages = append(messages,
			object{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": "browser", "input": object{}}}},
			object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": []object{output}}}})
	}
	request, err := json.Marshal(object{"model": "claude-sonnet-5-5", "max_tokens": 1024, "messages": messages})
	check(t, err)
	return request
}
