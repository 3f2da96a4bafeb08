package history_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testpdf"
	"github.com/pannier/pannier/internal/testing/testserver"
)

const anthropicPDF = `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"$DATA"}}`

// A conversation is a host and a provider that binds thinking as Anthropic does: a block
// is valid only after the very blocks, and the very thinking, that it was written after.
type conversation struct {
	*world
	profile *history.Profile
	log     []string // the messages, as they are logged
	calls   int

	sent     []string // the last request's blocks, without cache markers
	report   []history.Change
	edits    int // requests that did not start with the one before
	lastEdit int // the number of replies before the last of those
	replies  int
}

func (w *world) converse(preset, overrides string) *conversation {
	return &conversation{world: w, profile: w.profile(preset, overrides)}
}

// request returns the body for the log so far. Like a real host, it puts a cache marker
// on the last block, and takes it off again later.
func (c *conversation) request() string {
	last := c.log[len(c.log)-1]
	if text, isPlain := strings.CutPrefix(last, `{"role":"user","content":"`); isPlain {
		last = in(userMessage, `{"type":"text","text":"`+text)
	}
	last = strings.TrimSuffix(last, "}]}") + `,"cache_control":{"type":"ephemeral"}}]}`
	return `{"model":"m","messages":` + list(append(slices.Clone(c.log[:len(c.log)-1]), last)...) + `,"system":"Be brief."}`
}

// say logs a user's message, sends the request, and logs a reply that thinks and may call a tool.
func (c *conversation) say(message string, calls bool) {
	c.t.Helper()
	c.log = append(c.log, c.stowMedia(message))
	d, err := c.Restore(c.test.Context(), []byte(c.request()), history.RestoreOptions{Profile: c.profile, Scope: c.scope()})
	c.must(err)
	c.report = d.Report()
	signature := c.receive(d.Bytes())
	reply := `{"type":"text","text":"Done."}`
	if c.replies++; calls {
		c.calls++
		reply = fmt.Sprintf(`{"type":"tool_use","id":"call_%d","name":"run","input":{}}`, c.calls)
	}
	c.log = append(c.log, fmt.Sprintf(`{"role":"assistant","content":[{"type":"thinking","thinking":"%d","signature":"%s"},%s]}`, c.replies, signature, reply))
}

func (c *conversation) answer(blocks ...string) string {
	return in(userMessage, fmt.Sprintf(`{"type":"tool_result","tool_use_id":"call_%d","content":%s}`, c.calls, list(blocks...)))
}

// receive checks a request as the provider would, and returns the signature of its reply.
func (c *conversation) receive(body []byte) string {
	c.t.Helper()
	var request struct {
		Messages []struct{ Content json.RawMessage }
	}
	c.must(json.Unmarshal(body, &request))
	var sent []string
	prefix, previous, images := sha256.New(), "none", 0
	for _, m := range request.Messages {
		var blocks []json.RawMessage
		if json.Unmarshal(m.Content, &blocks) != nil {
			blocks = []json.RawMessage{[]byte(`{"type":"text","text":` + string(m.Content) + `}`)}
		}
		if len(blocks) == 0 {
			c.t.Fatalf("request %d has an empty message", c.replies)
		}
		for _, raw := range blocks {
			block := string(bytes.ReplaceAll(raw, []byte(`,"cache_control":{"type":"ephemeral"}`), nil))
			images += strings.Count(block, `{"type":"image"`)
			if sent = append(sent, block); !strings.HasPrefix(block, `{"type":"thinking"`) {
				prefix.Write([]byte(block))
				continue
			}
			var thinking struct{ Thinking, Signature string }
			c.must(json.Unmarshal(raw, &thinking))
			if hash, after, _ := strings.Cut(thinking.Signature, " "); hash != fmt.Sprintf("%x", prefix.Sum(nil)) || previous != "none" && after != previous {
				c.t.Fatalf("request %d is refused: the thinking of reply %s is bound to a different conversation", c.replies, thinking.Thinking)
			}
			previous = thinking.Thinking
		}
	}
	if int64(len(body)) > c.profile.MaxRequestBytes || images > c.profile.MaxImages {
		c.t.Fatalf("request %d has %d bytes and %d images", c.replies, len(body), images)
	}
	if len(sent) < len(c.sent) || !slices.Equal(sent[:len(c.sent)], c.sent) {
		c.edits, c.lastEdit = c.edits+1, c.replies
	}
	c.sent = sent
	return fmt.Sprintf("%x %s", prefix.Sum(nil), previous)
}

// thinking returns the number of thinking blocks in the last request.
func (c *conversation) thinking() int {
	return strings.Count(strings.Join(c.sent, ""), `{"type":"thinking"`)
}

// madeRoom counts what the last request left out for room.
func (c *conversation) madeRoom() (n int) {
	for _, change := range c.report {
		if change.Action == history.Cut || slices.Contains(change.Reasons, history.ReasonRequestFull) {
			n++
		}
	}
	return n
}

// The sizes are scaled down. As with real ones, the limit on bytes leaves room for about
// 24 screenshots, and each is too wide for a request of more than 20.
const scaledDown = `"maxRequestBytes":900000,"reserveBytes":0,"manyMaxSide":100`

func TestFiveHundredTurnsAreNeverRefusedAndSeldomEdited(t *testing.T) {
	testserver.Slow(t, "it builds 1,000 requests")
	for _, erased := range []bool{false, true} {
		c := newWorld(t).converse("anthropic", scaledDown)
		c.say(`{"role":"user","content":"Begin."}`, true)
		for turn := 1; turn < 500; turn++ {
			if turn%7 == 0 {
				c.restart()
			}
			shot := testimage.JPEG(128, 72, uint64(turn))
			switch {
			case turn%10 == 0:
				c.say(c.answer(fill(anthropicImage, "image/jpeg", shot, "")), false)
			case turn%10 == 1 && turn > 1:
				c.say(in(userMessage, fill(anthropicPDF, "", testpdf.New(3, turn), "")), true)
			default:
				c.say(c.answer(fill(anthropicImage, "image/jpeg", shot, "")), true)
			}
			if erased && turn == 250 {
				_, err := c.node.Attachments().Erase(t.Context(), attachment.ID(fmt.Sprintf("sha256:%x", sha256.Sum256(shot))))
				c.must(err)
			}
			if !erased && c.thinking() != turn-c.lastEdit {
				t.Fatalf("request %d has %d blocks of thinking, and the last cut was at %d", turn, c.thinking(), c.lastEdit)
			}
		}
		if t.Logf("%d edits", c.edits); c.edits == 0 || c.edits > 500/12 || c.thinking() != 499-c.lastEdit {
			t.Errorf("%d requests edited the one before, and the last has %d blocks of thinking", c.edits, c.thinking())
		}
	}
}

func TestBetweenCutsEachRequestStartsWithTheOneBefore(t *testing.T) {
	blocks := []string{
		withPNG(anthropicImage), fill(anthropicImage, "image/png", testimage.PNG(90, 70, 3), ""), fill(anthropicImage, "image/gif", testimage.GIF(30, 20, 2, 4), ""),
		fill(anthropicImage, "image/png", broken, ""), fill(anthropicPDF, "", testpdf.New(3, 1), ""), `{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}`,
		fill(typedNote, "", nil, "short"), fill(typedNote, "", nil, longText), fill(typedNote, "", nil, longText[:900]), `{"type":"text","text":"half \ud83d"}`,
	}
	check(t, func(t *rapid.T, w *world) {
		c := w.converse("anthropic", "")
		p := c.profile
		p.MaxRequestBytes, p.ReserveBytes = rapid.Int64Range(25_000, 90_000).Draw(t, "bytes"), 0
		p.MaxImages, p.MaxPages = rapid.IntRange(1, 12).Draw(t, "images"), rapid.IntRange(2, 12).Draw(t, "pages")
		p.ManyImages, p.ManyMaxSide, p.ManyCountsDocuments = 4, 50, rapid.Bool().Draw(t, "documents count")
		p.MaxTokens, p.ResultTokens = rapid.Int64Range(0, 3).Draw(t, "tokens")*9000, rapid.Int64Range(0, 3).Draw(t, "result tokens")*1500
		p.KeepResults, p.DropStep = rapid.IntRange(0, 4).Draw(t, "kept"), rapid.IntRange(0, 2).Draw(t, "step")
		c.say(`{"role":"user","content":"Begin."}`, true)
		inRound := true
		for range rapid.IntRange(1, 25).Draw(t, "turns") {
			var content []string
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(blocks)-1), 1, 3).Draw(t, "blocks") {
				content = append(content, blocks[i])
			}
			message := c.answer(content...)
			if !inRound {
				message = in(userMessage, strings.Join(slices.DeleteFunc(content, func(b string) bool { return len(b) > 900 && strings.Contains(b, `"text"`) }), ","))
			}
			if message == in(userMessage, "") {
				message = `{"role":"user","content":"Go on."}`
			}
			edits, room := c.edits, c.madeRoom()
			inRound = rapid.IntRange(0, 3).Draw(t, "calls") > 0
			if c.say(message, inRound); c.edits > edits && c.madeRoom() == room && c.thinking() > 0 {
				t.Fatalf("request %d edits the one before, with no cut", c.replies)
			}
			last := c.report[:min(1, len(c.report))]
			if len(last) == 1 && last[0].Action == history.Counted && p.MaxTokens > 0 && last[0].Tokens > p.MaxTokens {
				t.Fatalf("%v", last[0])
			}
		}
	})
}

func TestANearCutIsTakenWhileTheUserSpeaks(t *testing.T) {
	c := newWorld(t).converse("anthropic", `"maxImages":20`)
	for range 12 {
		c.say(`{"role":"user","content":"Next."}`, true)
		edits := c.edits
		for i := range 3 {
			c.say(c.answer(withPNG(anthropicImage)), i < 2)
		}
		if c.edits > edits {
			t.Fatalf("request %d was cut in a round of calls", c.lastEdit)
		}
	}
	equal(t, "cuts", fmt.Sprint(c.edits), "2")
}

func TestAColdNodeFetchesAndConvertsOnlyWhatItSends(t *testing.T) {
	c := newWorld(t).converse("anthropic", `"maxImages":8,"maxPages":8,"maxSide":20`)
	for i := range 30 {
		c.say(in(userMessage, fill(anthropicImage, "image/png", testimage.PNG(40, 30, uint64(i)), "")+","+fill(anthropicPDF, "", testpdf.New(1, i), "")), false)
	}
	c.restart()
	c.requests()
	c.conversions.Store(0)
	fitted, _ := c.fit(list(c.log...), "anthropic", `"maxImages":8,"maxPages":8,"maxSide":20`)
	sent := strings.Count(fitted, `"source"`)
	if gets := c.backend.TakeCounts().Get; sent == 0 || gets > sent+1 || c.conversions.Load() != int64(sent) { // one GET is the policy's
		t.Errorf("%d attachments were sent, with %d fetches and %d conversions", sent, gets, c.conversions.Load())
	}
}

// Each of these bytes is in requests that providers have bound thinking to. A change to
// any costs every running conversation its thinking once, so it belongs in the changelog.
func TestWhatModelsAreSentIsPinned(t *testing.T) {
	w := newWorld(t)
	doc := list(
		in(userMessage, fill(anthropicImage, "image/png", testimage.PNG(300, 200, 1), "")+","+fill(anthropicImage, "image/jpeg", testimage.JPEG(300, 200, 1), "")),
		`{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"run","input":{}}]}`,
		in(userMessage, `{"type":"tool_result","tool_use_id":"1","content":`+quote(longText)+`}`),
		`{"role":"assistant","content":"Done."}`, `{"role":"user","content":"Thanks."}`,
	)
	tools, err := json.Marshal(w.ViewTool())
	w.must(err)
	for _, tool := range w.node.Spills().Tools(w.scope()) {
		tools = fmt.Append(tools, tool.Name, tool.Description, string(tool.InputSchema))
	}
	stowed := w.stowMedia(doc)
	converted, _ := w.fit(stowed, "anthropic", `"maxSide":100`)
	cut, _ := w.fit(stowed, "anthropic", `"maxImages":1,"maxSide":100,"resultTokens":1,"keepResults":0`)
	for want, got := range map[string]string{"conversions 01aa64289cc7": converted, "notes d3893c23e67f": cut, "tools e58efa87b2cc": string(tools)} {
		name, _, _ := strings.Cut(want, " ")
		equal(t, name, fmt.Sprintf("%s %.6x", name, sha256.Sum256([]byte(got))), want)
	}
}
