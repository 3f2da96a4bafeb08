package integration_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

// BenchmarkServiceLoad gives one replica a fleet's ordinary work, which fills its
// caches. It then runs 64 clients against that replica and another for a minute,
// beside 200 idle uploads. It fails if ordinary work is refused, if anything
// acknowledged is lost or wrong, or if a replica reaches 512 MiB.
func BenchmarkServiceLoad(b *testing.B) {
	s := newService(b)
	for b.Loop() {
		c, process := s.replica()
		measureFleet(b, s, c)
		finishUploads := startIdleUploads(s, c)
		result := runLoad(s, c, process, time.Minute)
		finishUploads()
		b.ReportMetric(float64(len(result.times))/result.took.Seconds(), "ops/s")
		b.ReportMetric(float64(result.refused), "refused")
		b.ReportMetric(float64(result.checked), "writes-checked")
		b.ReportMetric(result.times[len(result.times)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(result.times[len(result.times)*99/100].Seconds()*1000, "p99-ms")
		b.ReportMetric(float64(result.peakMiB), "peak-MiB")
	}
}

func serviceUnderLoad(t *testing.T, s service) {
	testserver.Slow(t, "it runs 64 clients")
	// So few requests are let in that some must be refused.
	flags := []string{"--max-requests", "12"}
	c, process := s.replica(flags...)
	result := runLoad(s, c, process, 3*time.Second, flags...)
	if result.refused == 0 || result.checked == 0 {
		t.Errorf("%d requests were refused, and %d writes checked", result.refused, result.checked)
	}
}

type loadResult struct {
	took             time.Duration
	times            []time.Duration // of the operations that succeeded, sorted
	refused, checked int
	peakMiB          int
}

// runLoad loads a running replica, and a second one that it starts with the flags.
func runLoad(s service, a serviceClient, first *testserver.Process, length time.Duration, flags ...string) (result loadResult) {
	b, second := s.replica(flags...)
	corpus := loadCorpus{
		images: [][]byte{testimage.JPEG(1280, 720, 1), testimage.JPEG(640, 480, 2), testimage.JPEG(2400, 300, 3)},
		log:    testtext.Log(8<<20, 1), noise: testtext.Noise(24<<20, 1),
	}
	users := make([]*loadUser, 64)
	for i := range users {
		a.token = s.token(fmt.Sprint("load-", i), "--rights", "read,write,erase", "--tenant", fmt.Sprint("tenant-", i%4))
		b.token = a.token
		users[i] = &loadUser{loadCorpus: corpus, rand: rand.New(rand.NewPCG(uint64(i), 1)), replicas: []serviceClient{a, b}}
	}
	var all sync.WaitGroup
	start := time.Now()
	for _, u := range users {
		all.Go(func() { u.work(s.t, start.Add(length)) })
	}
	all.Wait()
	result.took = time.Since(start)
	result.peakMiB = max(loadPeak(s.t, first), loadPeak(s.t, second))

	// A new replica has no cache, so it shows what the bucket holds.
	witness, _ := s.replica()
	for _, u := range users {
		witness.token = u.replicas[0].token
		for _, w := range slices.Concat(u.images, u.spills) {
			must(s.t, witness.holds(w.path, w.bytes()))
			result.checked++
		}
		for _, path := range u.erased {
			if _, err := witness.do("GET "+path, "", nil); !strings.HasSuffix(string(errcode.Of(err)), "_NOT_FOUND") {
				s.t.Errorf("%s was erased, and gives %v", path, err)
			}
		}
		result.times, result.refused = append(result.times, u.times...), result.refused+u.refused
	}
	slices.Sort(result.times)
	return result
}

// loadPeak returns the most memory that a process has had, which must be under 512 MiB.
func loadPeak(t testing.TB, p *testserver.Process) (mib int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		testserver.Skip(t, "peak memory is read from Linux's /proc")
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(peak, &kib)
	must(t, err)
	if kib >= 512<<10 {
		t.Errorf("a replica reached %d MiB", kib>>10)
	}
	return kib >> 10
}

type loadCorpus struct {
	images     [][]byte
	log, noise []byte
}

// A loadWrite is something acknowledged. Its bytes are pieces of the corpus, so
// that the test need not hold them all.
type loadWrite struct {
	path, name string
	ref        attachment.Ref
	pieces     [][]byte
}

func (w loadWrite) bytes() []byte { return bytes.Join(w.pieces, nil) }

// A loadUser is one session, which sends each request to either replica.
type loadUser struct {
	loadCorpus
	rand     *rand.Rand
	replicas []serviceClient

	images, spills []loadWrite
	erased         []string
	times          []time.Duration
	refused        int
}

func (u *loadUser) work(t testing.TB, until time.Time) {
	operations := []func(serviceClient) error{
		u.attach, u.compose, u.spill, u.spill, u.open, u.open, u.cat, u.page, u.page, u.page,
		u.search, u.list, u.keep, u.prompt, u.tools, u.erase, u.stow, u.link, u.usage, u.query, u.adopt, u.searchAll,
	}
	for time.Now().Before(until) {
		operation := loadPick(u, operations)
		if len(u.spills) == 0 {
			operation = u.spill
		} else if len(u.images) == 0 {
			operation = u.attach
		}
		start := time.Now()
		switch err := operation(loadPick(u, u.replicas)); {
		case err == nil:
			u.times = append(u.times, time.Since(start))
		case errors.Is(err, errcode.Code("OVERLOADED")):
			u.refused++
			time.Sleep(100 * time.Millisecond)
		default:
			t.Error(err)
			return
		}
	}
}

func loadPick[T any](u *loadUser, from []T) T { return from[u.rand.IntN(len(from))] }

// size is usually up to small, and one time in fifty up to large.
func (u *loadUser) size(small, large int) int {
	if u.rand.IntN(50) == 0 {
		return u.rand.IntN(large)
	}
	return u.rand.IntN(small)
}

// newImage returns a JPEG with data after its end, as phones write. One in four
// is also attached by other sessions.
func (u *loadUser) newImage() loadWrite {
	picture := loadPick(u, u.loadCorpus.images)
	if u.rand.IntN(4) == 0 {
		return loadWrite{pieces: [][]byte{picture}}
	}
	return loadWrite{pieces: [][]byte{picture, binary.BigEndian.AppendUint64(nil, u.rand.Uint64()), u.noise[:u.size(200_000, len(u.noise))]}}
}

func (u *loadUser) attached(w loadWrite, ref attachment.Ref, err error) error {
	if err != nil {
		return err
	}
	w.path, w.name, w.ref = servicePath(ref.ID), string(ref.ID), ref
	u.images = append(u.images, w)
	return loadCheck("an id", w.name == fmt.Sprintf("sha256:%x", sha256.Sum256(w.bytes())))
}

func loadCheck(what string, right bool) error {
	if !right {
		return fmt.Errorf("%s is wrong", what)
	}
	return nil
}

func (u *loadUser) attach(c serviceClient) error {
	w := u.newImage()
	ref, err := c.attach(w.bytes())
	return u.attached(w, ref, err)
}

func loadDraft(file []byte) []byte {
	return slices.Concat([]byte(`{"attachments":[{"base64":"`), base64.StdEncoding.AppendEncode(nil, file), []byte(`"}]}`))
}

func (u *loadUser) compose(c serviceClient) error {
	w := u.newImage()
	m, err := serviceJSON[struct{ Attachments [1]message.Attachment }](c.do("POST /v1/messages", "application/json", loadDraft(w.bytes())))
	return u.attached(w, m.Attachments[0].Ref, err)
}

func (u *loadUser) spill(c serviceClient) error {
	end := u.size(400_000, len(u.log))
	w := loadWrite{pieces: [][]byte{fmt.Appendf(nil, "run %d\n", u.rand.Uint64()), u.log[:bytes.LastIndexByte(u.log[:end], '\n')+1]}}
	loc, err := c.spill(w.bytes())
	if err == nil {
		w.path, w.name = servicePath(loc), string(loc)
		u.spills = append(u.spills, w)
	}
	return err
}

func (u *loadUser) open(c serviceClient) error {
	w := loadPick(u, u.images)
	return c.holds(w.path, w.bytes())
}

func (u *loadUser) cat(c serviceClient) error {
	w := loadPick(u, u.spills)
	return c.holds(w.path, w.bytes())
}

func (u *loadUser) page(c serviceClient) error {
	w := loadPick(u, u.spills)
	text := w.bytes()
	page, err := serviceJSON[spill.Page](c.do(fmt.Sprint("GET ", w.path, "/page?offset=", u.rand.IntN(len(text))), "", nil))
	return cmp.Or(err, loadCheck("a page", page.Text != "" && page.Text == string(text[page.Offset:page.NextOffset])))
}

func (u *loadUser) search(c serviceClient) error {
	w := loadPick(u, u.spills)
	found, err := serviceJSON[spill.SearchResult](c.do("GET "+w.path+"/search?count&pattern=warning:.unused", "", nil))
	return cmp.Or(err, loadCheck("a count", int(found.Matches) == bytes.Count(w.pieces[1], []byte("warning: unused"))))
}

func (u *loadUser) searchAll(c serviceClient) error {
	w := loadPick(u, u.spills)
	found, err := serviceJSON[spill.SessionResult](c.do("GET /v1/spills/search?pattern="+url.QueryEscape("^"+strings.TrimSpace(string(w.pieces[0]))+"$"), "", nil))
	return cmp.Or(err, loadCheck("a session's matches", len(found.Spills) == 1 && string(found.Spills[0].Locator) == w.name))
}

func (u *loadUser) adopt(c serviceClient) error {
	adopted, err := serviceJSON[struct{ Attachments, Spills int }](c.do("POST /v1/adopt", "", loadJSON([]any{loadPick(u, u.images).ref, loadPick(u, u.spills).name})))
	return cmp.Or(err, loadCheck("an adoption", adopted.Attachments == 1 && adopted.Spills == 1))
}

func (u *loadUser) query(c serviceClient) error {
	w := loadPick(u, u.spills)
	first, err := serviceJSON[struct{ Text string }](c.do("GET "+w.path+"/query?query=input&nullInput&raw&format=lines", "", nil))
	return cmp.Or(err, loadCheck("a query's result", first.Text == string(w.pieces[0])))
}

func (u *loadUser) list(c serviceClient) error {
	entries, err := serviceJSON[[]spill.Entry](c.do("GET /v1/spills", "", nil))
	return cmp.Or(err, loadCheck("a listing", len(entries) == len(u.spills)))
}

func (u *loadUser) keep(c serviceClient) error {
	_, err := c.do("POST /v1/keep", "application/json", fmt.Appendf(nil, `{"items":[%q,%q]}`, loadPick(u, u.images).name, loadPick(u, u.spills).name))
	return err
}

func loadJSON(v any) []byte {
	text, _ := json.Marshal(v) // strings and numbers always encode
	return text
}

func loadHistory(profile string, refs ...attachment.Ref) []byte {
	var entries []string
	for _, ref := range refs {
		entries = append(entries, fmt.Sprintf(`{"role":"user","message":{"attachments":[{"ref":%s}]}}`, loadJSON(ref)))
	}
	return fmt.Appendf(nil, `{"profile":%s,"history":[%s]}`, profile, strings.Join(entries, ","))
}

func (u *loadUser) prompt(c serviceClient) error {
	w := loadPick(u, u.images)
	body, err := c.do("POST /v1/prompts", "application/json", loadHistory(`{"preset":"anthropic","maxImages":20}`, w.ref))
	// What follows the picture's end may be cut out.
	picture := w.pieces[0][:len(w.pieces[0])/3*3]
	sent := bytes.Contains(body, base64.StdEncoding.AppendEncode(nil, picture)) || w.ref.Bytes > 7_500_000 && bytes.Contains(body, []byte(`"converted"`))
	return cmp.Or(err, loadCheck("a prompt", sent))
}

func loadTool(c serviceClient, name, argument, value string) (mcpResult, error) {
	reply, err := serviceJSON[struct{ Result mcpResult }](c.do("POST /mcp", "application/json",
		fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{%q:%q}}}`, name, argument, value)))
	if err == nil && reply.Result.IsError {
		code, detail, _ := strings.Cut(strings.TrimPrefix(reply.Result.Content[0].Text, "Error "), ":")
		err = errcode.New(errcode.Code(code), "%s:%s", name, detail)
	}
	return reply.Result, err
}

func (u *loadUser) tools(c serviceClient) error {
	if u.rand.IntN(4) == 0 {
		result, err := loadTool(c, "view_attachment", "id", loadPick(u, u.images).name)
		return cmp.Or(err, loadCheck("a view", err != nil || len(result.Content[0].Data) > 0))
	}
	w := loadPick(u, u.spills)
	result, err := loadTool(c, "read_spill", "locator", w.name)
	return cmp.Or(err, loadCheck("a tool's page", err != nil || strings.Contains(result.Content[0].Text, strings.TrimSpace(string(w.pieces[0])))))
}

// loadToolTurn is an Anthropic request in which a tool returns a JPEG.
func loadToolTurn(image []byte) []byte {
	return slices.Concat([]byte(`{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":[`+
		`{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"`), base64.StdEncoding.AppendEncode(nil, image), []byte(`"}}]}]}]}`))
}

func (u *loadUser) stow(c serviceClient) error {
	original := loadToolTurn(u.newImage().bytes())
	stowed, err := c.do("POST /v1/stow", "", original)
	if err == nil {
		_, err = c.do("POST /v1/restore?profile=anthropic", "", stowed)
	}
	if err != nil {
		return err
	}
	restored, err := loadPick(u, u.replicas).do("POST /v1/restore", "", stowed)
	return cmp.Or(err, loadCheck("a restored document", len(stowed) < 1000 && bytes.Equal(restored, original)))
}

func (u *loadUser) link(c serviceClient) error {
	link, err := serviceJSON[struct{ Path string }](c.do("POST /v1/links", "", fmt.Appendf(nil, `{"id":%q,"maxSide":256}`, loadPick(u, u.images).name)))
	if err != nil {
		return err
	}
	thumbnail, err := loadPick(u, u.replicas).do("GET "+link.Path, "", nil)
	size, _, _ := image.DecodeConfig(bytes.NewReader(thumbnail))
	return cmp.Or(err, loadCheck("a thumbnail", size.Width == 256))
}

func (u *loadUser) usage(c serviceClient) error {
	usage, err := serviceJSON[struct{ Objects int }](c.do("GET /v1/usage", "", nil))
	return cmp.Or(err, loadCheck("the usage", usage.Objects > len(u.spills)))
}

// erase removes the newest spill, or the newest image if no other session has it.
func (u *loadUser) erase(c serviceClient) error {
	from := &u.spills
	if u.rand.IntN(2) == 0 && len(u.images[len(u.images)-1].pieces) > 1 {
		from = &u.images
	}
	last := len(*from) - 1
	_, err := c.do("DELETE "+(*from)[last].path, "", nil)
	if err == nil {
		u.erased, *from = append(u.erased, (*from)[last].path), (*from)[:last]
	}
	return err
}
