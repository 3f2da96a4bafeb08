package wrap_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
)

// The compressors are shared by the whole process, so they must not be made inside a bubble.
func TestMain(m *testing.M) {
	ctx := context.Background()
	p, _ := pannier.New(&memstore.Backend{}, pannier.Options{CacheBytes: -1})
	scope, _ := spill.NewScope("s")
	ref, _ := p.Spills().Save(ctx, "s", strings.NewReader(largeResult))
	body, _ := p.Spills().Read(ctx, scope, ref.Locator)
	_, _ = io.Copy(io.Discard, body)
	body.Close()
	m.Run()
}

// A rig is a relay whose client and server the test plays. It runs in a synctest
// bubble, so a message that never comes is a failure at once.
type rig struct {
	*testing.T
	backend            memstore.Backend
	in                 *io.PipeWriter
	out                wire.Reader
	received, toClient chan string
	stop               func()
	log                strings.Builder
}

func (r *rig) Send(line wire.Line) { r.received <- string(line.Text) }
func (r *rig) CloseInput()         {}
func (r *rig) Stop()               { r.stop() }

func (r *rig) Receive() (wire.Line, error) {
	if text, ok := <-r.toClient; ok {
		return wire.Parse([]byte(text)), nil
	}
	return wire.Line{}, io.EOF
}

func withRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, received: make(chan string, 9), toClient: make(chan string, 9)}
		r.stop = sync.OnceFunc(func() { close(r.toClient) })
		p, err := pannier.New(&r.backend, pannier.Options{CacheBytes: -1})
		if err != nil {
			t.Fatal(err)
		}
		scope, _ := spill.NewScope("s")
		in, clientOut := io.Pipe()
		clientIn, out := io.Pipe()
		r.in, r.out = clientOut, wire.NewReader(clientIn)
		go func() {
			out.CloseWithError(wrap.Relay(context.Background(), in, out, r, p, wrap.Options{Scope: scope, KeepTools: []string{"kept"}, Log: slog.New(slog.NewTextHandler(&r.log, nil))}))
		}()
		test(r)
		r.in.Close()
		if extra, err := r.out.Next(); !errors.Is(err, io.EOF) || len(r.received) > 0 {
			t.Errorf("at the end, the client got %.200q and %v, and the server has %d unread lines", extra, err, len(r.received))
		}
	})
}

func (r *rig) clientSays(text string) { fmt.Fprintln(r.in, text) }

func (r *rig) clientHears() string {
	r.Helper()
	text, err := r.out.Next()
	if err != nil {
		r.Fatal(err)
	}
	return string(text)
}

// ask sends a request that must reach the server, and returns what the client hears of the reply.
func (r *rig) ask(request, reply string) string {
	r.Helper()
	r.clientSays(request)
	r.same(<-r.received, request)
	r.toClient <- reply
	return r.clientHears()
}

func (r *rig) same(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got  %.500s\nwant %.500s", got, want)
	}
}

func (r *rig) has(got string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) || len(got) > 20_000 {
			r.Errorf("%d bytes, want few with %s: %.6000s", len(got), part, got)
		}
	}
}

func (r *rig) hangStore() {
	r.backend.Before = func(ctx context.Context, _, _ string) error {
		<-ctx.Done()
		return ctx.Err()
	}
}

func call(id, tool, arguments string) string {
	return fmt.Sprintf(`{"id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func names(response string) string {
	var list []string
	for tool := range wire.Parse([]byte(response)).Messages[0].Get("result").Get("tools").Children() {
		list = append(list, tool.Get("name").String())
	}
	return strings.Join(list, " ")
}

const ownNames = "read_spill grep_spill list_spills query_spill view_attachment"

var (
	largeResult = `{"content":[{"type":"text","text":"` + strings.Repeat(`a line\n`, 10_000) + `the end"}],"isError":true,"x":1e999}`
	locator     = regexp.MustCompile(`spill://s/\w+`)
)

func TestOtherMessagesPassByteForByte(t *testing.T) {
	withRig(t, func(r *rig) {
		for _, text := range []string{
			` { "jsonrpc": "2.0", "id": 18446744073709551617, "method": "x/unknown", "params": {"name":"read_spill"}, "more": "\ud800<" }` + "\r",
			`{"id":18446744073709551617,"result":` + largeResult + `}`,
			`{"id":null,"error":{"code":-32700}}`,
			`{"method":"notifications/cancelled","params":{"requestId":"gone"}}`,
			`[{"id":{"odd":1},"method":"ping"},{"method":"notifications/x"}]`,
			`{"id":2,"result":NaN}`,
		} {
			r.same(r.ask(text, text), text)
		}
		small := `{"result":{ "content":[{"type":"text","text":"hi"}],"structuredContent":{"a":1.0}},"id":3}`
		r.same(r.ask(call("3", "theirs", "{}"), small), small)
	})
}

func TestAResponseIsMatchedHoweverItsIDIsSpelled(t *testing.T) {
	withRig(t, func(r *rig) {
		for sent, echoed := range map[string]string{`0`: `0`, `"\u00e9"`: `"é"`, `7.0`: `7`, `""`: `""`, `1`: `"1"`, `"2"`: `2`} {
			r.clientSays(call(sent, "theirs", "{}"))
			<-r.received
			// The server's requests have ids of their own.
			ping := `{"id":` + echoed + `,"method":"ping"}`
			r.toClient <- ping
			r.same(r.clientHears(), ping)
			r.toClient <- `{"id":` + echoed + `,"result":` + largeResult + `}`
			r.has(r.clientHears(), `{"id":`+echoed, "spill://s/", `"isError":true,"x":1e999}`)
		}
	})
}

func TestAProgramNeverGetsANotice(t *testing.T) {
	reply := `{"id":1,"result":` + largeResult + `}`
	withRig(t, func(r *rig) {
		const fromCodex = `{"id":1,"method":"tools/call","params":{"name":"theirs","_meta":{"callId":"%s"}}}`
		r.same(r.ask(fmt.Sprintf(fromCodex, "exec-6beb5fbe"), reply), reply)
		r.has(r.ask(fmt.Sprintf(fromCodex, "call_1"), reply), "spill://s/")
		r.same(r.ask(call("1", "kept", "{}"), reply), reply)

		r.ask(call("1", "kept", "{}"), `{"id":1,"result":{"task":{"taskId":"t"}}}`)
		r.same(r.ask(`{"id":1,"method":"tasks/result","params":{"taskId":"t"}}`, reply), reply)

		r.ask(`{"id":1,"method":"tools/list"}`, `{"id":1,"result":{"tools":[{"name":"poll","_meta":{"ui":{"visibility":["app"]}}}]}}`)
		r.same(r.ask(call("1", "poll", "{}"), reply), reply)
	})
	t.Setenv("OPENCODE_EXPERIMENTAL_CODE_MODE", "true")
	for _, hello := range []string{
		`"initialize","params":{"clientInfo":{"name":"pi"}}`, `"initialize","params":{"clientInfo":{"name":"opencode"}}`,
		`"server/discover","params":{"_meta":{"io.modelcontextprotocol/clientInfo":{"name":"pi"}}}`,
	} {
		withRig(t, func(r *rig) {
			r.ask(`{"id":0,"method":`+hello+`}`, `{"id":0,"result":{}}`)
			r.has(r.ask(`{"id":1,"method":"tools/list"}`, `{"id":1,"result":{"tools":[{"name":"a","outputSchema":{}}]}}`), "outputSchema")
			r.same(r.ask(call("1", "a", "{}"), reply), reply)
		})
	}
}

func TestAWidgetKeepsItsStructuredContent(t *testing.T) {
	structured := `"structuredContent":{"rows":[` + strings.Repeat("12345,", 20_000) + `0]}`
	for _, meta := range []string{`"ui":{"resourceUri":"ui://a","visibility":["model","app"]}`, `"ui/resourceUri":"ui://a"`, `"openai/outputTemplate":"ui://a"`} {
		withRig(t, func(r *rig) {
			r.ask(`{"id":1,"method":"tools/list"}`, `{"id":1,"result":{"tools":[{"name":"chart","_meta":{`+meta+`}}]}}`)
			short := `{"id":1,"result":{"content":[{"type":"text","text":"hi"}],` + structured + `}}`
			r.same(r.ask(call("1", "chart", "{}"), short), short)
			before, _, kept := strings.Cut(r.ask(call("1", "chart", "{}"), `{"id":1,"result":`+strings.TrimSuffix(largeResult, "}")+","+structured+"}}"), structured)
			if r.has(before, "spill://s/"); !kept {
				r.Errorf("with %s it is gone", meta)
			}
		})
	}
}

func TestALongErrorIsSpilled(t *testing.T) {
	long := `"` + strings.Repeat(`at a frame\n`, 100_000) + `the cause"`
	withRig(t, func(r *rig) {
		for _, members := range []string{`"message":` + long, `"message":"failed","data":` + long, `"message":"failed","data":{"stack":` + long + `}`} {
			reply := r.ask(call("1", "theirs", "{}"), `{"id":1,"error":{"code":-32000,`+members+`}}`)
			r.has(wire.Parse([]byte(reply)).Messages[0].Get("error").Get("message").String(), "spill://s/")
			r.has(reply, `"code":-32000`)
			r.clientSays(call("2", "grep_spill", `{"locator":"`+locator.FindString(reply)+`","pattern":"the cause"}`))
			r.has(r.clientHears(), "the cause")
		}
	})
}

func TestResultsWaitInTheServerWhileTheStoreStalls(t *testing.T) {
	result := `{"content":[{"type":"text","text":"` + strings.Repeat("x", 5<<20) + `"}]}`
	withRig(t, func(r *rig) {
		r.hangStore()
		for id := range 9 {
			r.clientSays(call(fmt.Sprint(id), "theirs", "{}"))
			<-r.received
			r.toClient <- fmt.Sprintf(`{"id":%d,"result":%s}`, id, result)
		}
		if synctest.Wait(); len(r.toClient) != 2 {
			r.Errorf("%d results of 5 MiB were read at once", 9-len(r.toClient))
		}
		for range 9 {
			r.has(r.clientHears(), "could not be saved")
		}
	})
}

func TestTheResultOfATaskIsSpilled(t *testing.T) {
	withRig(t, func(r *rig) {
		r.has(r.ask(`{"id":1,"method":"tasks/result"}`, `{"id":1,"result":`+largeResult+`}`), "spill://s/")
		r.has(r.ask(`{"id":2,"method":"tasks/get"}`, `{"id":2,"result":{"taskId":"t","result":`+largeResult+`}}`), "spill://s/", `"taskId":"t"`)
		r.toClient <- `{"method":"notifications/tasks","params":{"result":` + largeResult + `}}`
		r.has(r.clientHears(), "spill://s/")
	})
}

func TestOwnToolsFollowTheLastPageAndYieldTheirNames(t *testing.T) {
	withRig(t, func(r *rig) {
		const list = `{"id":1,"method":"tools/list"}`
		r.same(r.ask(list, `{"id":1,"result":{"tools":[{"name":"a","outputSchema":{},"x":1}],"nextCursor":"2"}}`),
			`{"id":1,"result":{"tools":[{"name":"a","x":1}],"nextCursor":"2"}}`)
		r.same(names(r.ask(list, `{"id":1,"result":{"tools":[{"name":"read_spill"},{"name":"pannier_read_spill"}]}}`)),
			"read_spill pannier_read_spill pannier_pannier_"+ownNames)

		// The list changes, and the earlier names stay.
		r.has(names(r.ask(list, `{"id":1,"result":{"tools":[{"name":"grep_spill"}]}}`)), "grep_spill pannier_pannier_read_spill pannier_grep_spill")
		notice := r.ask(call("2", "grep_spill", "{}"), `{"id":2,"result":`+largeResult+`}`)
		r.has(notice, "call pannier_pannier_read_spill", "call pannier_grep_spill")
		r.clientSays(call("3", "pannier_grep_spill", `{"locator":"`+locator.FindString(notice)+`","pattern":"end"}`))
		r.has(r.clientHears(), `"id":3`, "10001:the end")
	})
}

func TestAServerWithoutToolsGainsOurs(t *testing.T) {
	const meta = `"params":{"name":"list_spills","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	for _, method := range []string{"initialize", "server/discover"} {
		withRig(t, func(r *rig) {
			refused := r.ask(`{"id":0,"method":"tools/list",`+meta, `{"id":0,"error":{"code":-32601}}`)
			r.same(names(refused), ownNames)
			r.has(refused, `"resultType":"complete","ttlMs":0`)

			r.same(r.ask(`{"id":1,"method":"`+method+`"}`, `{"id":1,"result":{"capabilities":{}}}`), `{"id":1,"result":{"capabilities":{"tools":{}}}}`)
			r.clientSays(`{"id":2,"method":"tools/list"}`)
			r.same(names(r.clientHears()), ownNames)
			r.clientSays(`{"id":3,"method":"tools/call",` + meta)
			if reply := r.clientHears(); strings.Count(reply, `"resultType":"complete"`) != 1 || strings.Contains(reply, "isError") {
				r.Errorf("got %s", reply)
			}
		})
	}
}

func TestABatchIsDivided(t *testing.T) {
	withRig(t, func(r *rig) {
		r.clientSays("[" + call("1", "list_spills", "{}") + "," + call("2", "theirs", "{}") + "]")
		r.has(r.clientHears(), `"id":1`)
		r.same(<-r.received, "["+call("2", "theirs", "{}")+"]")
		r.toClient <- `[{"id":2,"result":` + largeResult + `},{"method":"x"}]`
		r.has(r.clientHears(), "spill://s/", `,{"method":"x"}]`)
	})
}

func TestACancelledCallToOurToolStopsWithoutAResponse(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hangStore()
		r.clientSays(call("1", "list_spills", "{}"))
		r.clientSays(`{"method":"notifications/cancelled","params":{"requestId":1}}`)
	})
}

func TestAHungStoreHoldsUpNoOtherCallAndGivesAPreview(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hangStore()
		r.clientSays(call("1", "theirs", "{}"))
		<-r.received
		r.toClient <- `{"id":1,"result":` + largeResult + `}`
		r.same(r.ask(call("2", "theirs", "{}"), `{"id":2,"result":{}}`), `{"id":2,"result":{}}`)
		r.has(r.clientHears(), "could not be saved", "a line", "the end")
	})
}

func TestCallsAreAnsweredAfterTheInputEnds(t *testing.T) {
	withRig(t, func(r *rig) {
		r.clientSays(call("1", "theirs", "{}"))
		r.in.Close()
		<-r.received
		synctest.Wait()
		r.toClient <- `{"id":1,"result":` + largeResult + `}`
		r.has(r.clientHears(), "spill://s/")
	})
}

func TestStrayOutputGoesToTheLog(t *testing.T) {
	withRig(t, func(r *rig) {
		for _, text := range []string{"[INFO] listening", "", "42", `{"method":"x"}`} {
			r.toClient <- text
		}
		r.same(r.clientHears(), `{"method":"x"}`)
		r.has(r.log.String(), "[INFO] listening", "42")
	})
}
