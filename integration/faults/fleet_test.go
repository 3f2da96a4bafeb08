//go:build linux

package faults_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/store"
)

const maxAge = 30 * policy.Day

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setting(t *testing.T, name string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(otherwise)))
	must(t, err)
	return n
}

// A fleet is a store and the nodes that share it. Its methods run on the test's
// own goroutine. They wait for events and never for a length of time, so a slow
// machine makes a run longer and nothing else.
type fleet struct {
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	journal *journal

	direct store.Backend // with no faults on the way
	// backdate stores an object as if it had been written at an earlier time.
	backdate func(key string, data []byte, written time.Time)

	nodes    []*process
	killable []int // the indexes of the nodes that get killed
	planted  int
	// interrupted counts the calls that a kill cut short.
	interrupted map[kind]int
	kills       int
}

func newFleet(t *testing.T, direct store.Backend, backdate func(string, []byte, time.Time)) *fleet {
	j, err := openJournal(filepath.Join(t.TempDir(), "journal"))
	must(t, err)
	t.Cleanup(j.close)
	// Under a new policy, writers would renew everything whatever the policy says.
	backdate(layout.PolicyKey, []byte(`{"attachmentDays":30,"spillDays":30}`), time.Now().Add(-maxAge*3/4))
	seed := uint64(setting(t, "PANNIER_FAULT_SEED", 1))
	return &fleet{
		t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), journal: j,
		direct: direct, backdate: backdate, interrupted: map[kind]int{},
	}
}

// A process is a running node.
type process struct {
	config nodeConfig
	temp   string
	cmd    *exec.Cmd
	input  io.Closer
	output bytes.Buffer
	exited chan struct{}
}

func (f *fleet) spawn(c nodeConfig) *process {
	c.Journal, c.Seed = f.journal.out.Name(), f.random.Uint64()
	config, err := json.Marshal(c)
	must(f.t, err)
	p := &process{config: c, temp: f.t.TempDir(), cmd: exec.Command("/proc/self/exe"), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), nodeVariable+"="+string(config), "TMPDIR="+p.temp, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.cmd.Stderr = &p.output
	p.input, err = p.cmd.StdinPipe()
	must(f.t, err)
	must(f.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	f.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Signal(syscall.SIGKILL)
	<-p.exited
}

// start gives each of two sites a sweeper and two writers. One of the writers
// is never killed, so that its leaks add up.
func (f *fleet) start(a, b site) {
	for _, s := range []site{a, b} {
		f.killable = append(f.killable, len(f.nodes)+1, len(f.nodes)+2)
		f.nodes = append(f.nodes, f.spawn(nodeConfig{Site: s}), f.spawn(nodeConfig{Site: s}), f.spawn(nodeConfig{Site: s, Sweeper: true}))
	}
}

// killOne replaces a random node, unless that is still starting up.
func (f *fleet) killOne() {
	i := f.killable[f.random.IntN(len(f.killable))]
	victim := f.nodes[i]
	its := func(r record) bool { return r.Pid == victim.cmd.Process.Pid }
	if !slices.ContainsFunc(f.journal.all(), its) {
		return
	}
	time.Sleep(time.Duration(f.random.IntN(5000)) * time.Microsecond)
	victim.kill()
	f.kills++
	if victim.cmd.ProcessState.Exited() {
		f.t.Fatalf("a node ended by itself:\n%s", &victim.output)
	}
	for _, r := range f.journal.all() {
		if its(r) && r.End.IsZero() {
			f.interrupted[r.Kind]++
		} else if its(r) {
			f.interrupted[r.Kind]--
		}
	}
	// A spill's temp file is unlinked right after it is created, so a kill can leave only an empty one.
	for _, left := range files(f.t, victim.temp) {
		if left.Size() > 0 {
			f.t.Errorf("a killed node left %d bytes in %s", left.Size(), left.Name())
		}
	}
	f.nodes[i] = f.spawn(victim.config)
}

func files(t *testing.T, dir string) (found []os.FileInfo) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			found = append(found, info)
		}
	}
	return found
}

// plant stores new content as if it had been there for weeks, and tells the
// writers, who then race the sweepers for it.
func (f *fleet) plant() {
	it := newItem(f.random.Uint64(), f.random.IntN(2) == 0)
	data := storedBytes(f.t, it)
	rec, age := record{Kind: plantedExpired, Items: []item{it}}, maxAge+policy.Day
	if f.random.IntN(5) == 0 {
		rec.Kind, age = plantedOld, maxAge-policy.Day
	}
	const baseOnly, copyOnly, both = 0, 1, 2
	shape := []int{baseOnly, baseOnly, copyOnly, both}[f.random.IntN(4)]
	if shape != baseOnly {
		f.backdate(layout.NewCopy(it.baseKey()), data, time.Now().Add(-age))
	}
	if shape != copyOnly {
		f.backdate(it.baseKey(), data, time.Now().Add(-age))
	}
	rec.End = time.Now()
	f.journal.add(rec)
	f.planted++
}

// storedBytes returns the object that holds an item.
func storedBytes(t *testing.T, it item) []byte {
	scratch := &memstore.Backend{}
	n, err := newNode(scratch, nil)
	must(t, err)
	must(t, n.write(t.Context(), it))
	r, _, err := scratch.Get(t.Context(), it.baseKey(), store.Range{})
	must(t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	must(t, err)
	return data
}

// await polls until nothing is missing. It fails if a node has ended, or if the
// same things stay missing for minutes.
func (f *fleet) await(missing func() []string) {
	f.t.Helper()
	var before []string
	for changed := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		now := missing()
		if slices.Sort(now); len(now) == 0 {
			return
		}
		if !slices.Equal(now, before) {
			before, changed = now, time.Now()
		}
		if time.Since(changed) > 3*time.Minute {
			f.t.Fatalf("still waiting for %q; found so far: %v", now, judge(f.journal.all()))
		}
		for _, p := range f.nodes {
			select {
			case <-p.exited:
				f.t.Fatalf("a node ended by itself:\n%s", &p.output)
			default:
			}
		}
	}
}

// A plan is the course of one run.
type plan struct {
	calls int  // that must succeed, unless PANNIER_FAULT_OPS says otherwise
	kills bool // of nodes
	// trouble, if there is any, strikes half way, or once in 1,000 calls.
	trouble func()
	// missing names what else must have happened before the run may end.
	missing func() []string
}

// run follows a plan until every kind of event has happened, and then stops the nodes.
func (f *fleet) run(p plan) {
	calls := setting(f.t, "PANNIER_FAULT_OPS", p.calls)
	troubles, troubleEvery := 0, min((calls+1)/2, 1000)
	f.await(func() (missing []string) {
		records := f.journal.all()
		done := count(records, record.succeeded)
		for range min(4, done/8+4-f.planted) {
			f.plant()
		}
		if p.kills && f.kills < done/40 {
			f.killOne()
		}
		if next := (troubles + 1) * troubleEvery; p.trouble != nil && next < calls && done >= next {
			p.trouble()
			troubles++
		}
		for what, lacking := range map[string]bool{
			fmt.Sprint(calls-done, " more calls"): done < calls,
			"a sweep that deletes":                !slices.ContainsFunc(records, func(r record) bool { return r.Removed > 0 }),
			"the renewal of expired content":      renewals(records) == 0,
			"a kill during a write":               p.kills && f.interrupted[write] == 0,
			"a kill during a sweep":               p.kills && f.interrupted[sweep] == 0,
		} {
			if lacking {
				missing = append(missing, what)
			}
		}
		if p.missing != nil {
			missing = append(missing, p.missing()...)
		}
		return missing
	})
	f.stop()
}

// stop lets the nodes finish, and reports their leaks.
func (f *fleet) stop() {
	for _, p := range f.nodes {
		p.input.Close()
	}
	for _, p := range f.nodes {
		select {
		case <-p.exited:
		case <-time.After(3 * time.Minute):
			_ = p.cmd.Process.Signal(syscall.SIGQUIT) // to see where it hangs
			<-p.exited
		}
		if !p.cmd.ProcessState.Success() {
			f.t.Errorf("a node on %s: %v\n%s", p.config.Site.Backend, p.cmd.ProcessState, &p.output)
		}
		if left := files(f.t, p.temp); len(left) > 0 {
			f.t.Errorf("a node left the temp file %s", left[0].Name())
		}
	}
	f.nodes = nil

	records := f.journal.all()
	outcomes := map[string]int{}
	var removed int64
	for _, r := range records {
		if removed += r.Removed; r.isCall() && !r.End.IsZero() {
			outcomes[string(cmp.Or(r.Code, "ok"))]++
		}
	}
	f.t.Logf("seed %d: calls ended %v; %d kills cut short %v; %d items planted, %d renewed once expired; sweeps deleted %d objects",
		f.seed, outcomes, f.kills, f.interrupted, f.planted, renewals(records), removed)
}

// outage journals a time in which calls may fail with a code.
func (f *fleet) outage(code errcode.Code, during func()) {
	start := time.Now()
	during()
	f.journal.add(record{Kind: outage, Code: code, Start: start, End: time.Now()})
}

// renewals counts the expired items that a call then promised to keep.
func renewals(records []record) (n int) {
	expired := map[item]bool{}
	for _, r := range records {
		for _, it := range r.Items {
			if r.Kind == plantedExpired {
				expired[it] = true
			} else if expired[it] && r.promises() {
				delete(expired, it)
				n++
			}
		}
	}
	return n
}
