package simulation

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
)

// lifetimes is how long a store is in use, counted in its first maximum age.
const lifetimes = 6

// shortLived is the tenant that has an age of its own, in runs in which one has.
const shortLived layout.Tenant = "free-1"

// An outcome is what one run showed.
type outcome struct {
	history []string       // only if it was asked for
	losses  []string       // broken promises
	faults  []string       // anything else that went wrong
	seen    map[string]int // how often each kind of event came about
}

// A world is one run.
type world struct {
	t           *testing.T
	seed        uint64
	began       time.Time
	keepHistory bool

	firstAge         time.Duration // the maximum age at the start, and the shortest
	faultRate        float64
	repeatRate       float64 // of DELETEs, on top of other faults
	ignoresCondition bool
	erasers          []node
	group            policy.Group // how the policy names the short-lived tenant; "" if it does not

	actors   sync.WaitGroup
	inFlight sync.WaitGroup // requests that nobody waits for

	mu          sync.Mutex
	policy      policy.Policy
	oldRules    policy.Policy // by which the bucket expires objects until oldRulesEnd
	oldRulesEnd time.Time
	objects     map[string]*object
	serials     map[string]int // of every key that was ever stored
	markersSent map[string]bool
	lastFailure map[string]time.Time // of each node's requests
	contents    []*content
	stored      []*content // those of them that are written
	outcome
}

// dice returns random numbers that depend only on the seed, the time and what
// they are for, and so not on the order in which goroutines ask.
func (w *world) dice(purpose ...string) *rand.Rand {
	var sum uint32
	for _, word := range purpose {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(word))
	}
	mixer := rand.NewPCG(w.seed<<32|uint64(sum), uint64(time.Now().UnixNano()))
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// identify stands in for a key whose name has a random part.
func (w *world) identify(key string) string {
	content, suffix := layout.Split(key)
	if key == layout.BaseOf(key) || key == layout.PolicyKey {
		return key
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	marked := content + "." + strings.TrimPrefix(suffix, "gone-") // the copy that a marker names
	return layout.BaseOf(key) + string([]rune{rune(w.serials[key]), rune(w.serials[marked])})
}

// upTo is fine enough that no two events fall on one instant.
func upTo(r *rand.Rand, d time.Duration) time.Duration { return 1 + time.Duration(r.Int64N(int64(d))) }

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (w *world) longestStall() time.Duration { return w.firstAge / 100 * 74 }

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Errorf("seed %d: %v", w.seed, err)
	}
}

// stamp heads a line with the time, counted in the first maximum age.
func (w *world) stamp(format string, args ...any) string {
	return fmt.Sprintf("%012.9f ", float64(time.Since(w.began))/float64(w.firstAge)) + fmt.Sprintf(format, args...)
}

func (w *world) log(format string, args ...any) {
	if w.keepHistory {
		w.history = append(w.history, w.stamp(format, args...))
	}
}

func (w *world) lose(format string, args ...any) {
	w.log("LOSS: "+format, args...)
	w.losses = append(w.losses, w.stamp(format, args...))
}

func (w *world) fault(format string, args ...any) {
	w.log("FAULT: "+format, args...)
	w.faults = append(w.faults, w.stamp(format, args...))
}

func simulate(t *testing.T, seed uint64, v variant, keepHistory bool) outcome {
	all := sources()
	w := &world{
		seed: seed, keepHistory: keepHistory, objects: map[string]*object{}, serials: map[string]int{},
		markersSent: map[string]bool{}, lastFailure: map[string]time.Time{}, outcome: outcome{seen: map[string]int{}},
	}
	synctest.Test(t, func(t *testing.T) {
		w.t, w.began = t, time.Now()
		r := w.dice("setting")
		days := oneOf(r, 1, 1, 7, 30)
		w.firstAge = time.Duration(days) * policy.Day
		w.group = oneOf[policy.Group](r, "", policy.Group(shortLived), "free-*")
		w.faultRate, w.repeatRate = oneOf(r, 0.02, 0.05, 0.1, 0.3), oneOf(r, 0, 0.5, 1, 1)
		if w.ignoresCondition = r.IntN(3) == 0; w.ignoresCondition {
			w.seen["servers that ignore the condition"]++
		}
		count := oneOf(r, 1, 1, 2, 2, 2, 3)
		if r.IntN(50) == 0 { // the last sample is slow to hash
			count = len(all)
		}
		for _, s := range all[:count] {
			w.addContent(r, s)
		}
		w.must(w.setPolicy(link{world: w, node: "operator", faultless: true}, days))

		w.startHosts(r, v)
		w.startUpkeep(r, days)
		w.actors.Wait()
		w.inFlight.Wait()
		w.drain()
	})
	slices.Sort(w.history) // calls that were collapsed into one end together, in any order
	return w.outcome
}

// addContent gives an image or a text to one of the tenants, and chooses who will store
// it. A fork and, for an image, a host with no session use it in any case.
func (w *world) addContent(r *rand.Rand, s source) {
	tenant := oneOf(r, shortLived, shortLived, "default")
	owners := oneOf(r, []string{""}, []string{"a"}, []string{"a", "b"}, []string{"a", "b"}, []string{"", "a", "b"})
	var family []*content
	for _, session := range []string{"", "a", "b", "fork"} {
		c := &content{sample: s(tenant, session), calls: map[*call]bool{}}
		if family = append(family, c); slices.Contains(owners, session) {
			w.stored = append(w.stored, c)
		}
	}
	for _, c := range family {
		c.family = family
	}
	w.contents = append(w.contents, family...)
}

// setPolicy sets the shortest age. If one tenant has its own, the store's is twice that.
func (w *world) setPolicy(l link, days int) error {
	p := policy.Policy{AttachmentDays: days, SpillDays: days}
	if w.group != "" {
		p = policy.Policy{AttachmentDays: 2 * days, SpillDays: 2 * days, Tenants: map[policy.Group]policy.Ages{w.group: {AttachmentDays: days, SpillDays: days}}}
	}
	return policy.Save(context.Background(), l, p)
}

// every starts an actor, who acts again and again until the run's time is up.
func (w *world) every(name string, mean time.Duration, act func(*rand.Rand)) {
	w.actors.Go(func() {
		for r := w.dice(name); ; act(r) {
			if time.Sleep(upTo(r, 2*mean)); time.Since(w.began) > lifetimes*w.firstAge {
				return
			}
		}
	})
}

// newNode starts a process whose clock is a little wrong, with or without caches.
func (w *world) newNode(r *rand.Rand, v variant, l link) node {
	n := node{name: l.node, clockError: upTo(r, w.firstAge/50) - w.firstAge/100, cacheAge: oneOf(r, 0, 15*time.Minute, w.firstAge/2)}
	o := pannier.Options{CacheAge: n.cacheAge, Now: func() time.Time { return time.Now().Add(n.clockError) }}
	o.NoRenew = l.node == "reader"
	if n.cacheAge == 0 {
		o.CacheBytes = -1
	}
	n.library = ok(pannier.New(v(l), o))
	return n
}

// startHosts starts those who write, erase, read and use content.
func (w *world) startHosts(r *rand.Rand, v variant) {
	// Content that is seldom used dies and returns, which reuses its base key.
	pause := w.firstAge * oneOf[time.Duration](r, 1, 2, 6, 8, 12) / time.Duration(len(w.stored))
	erasers := oneOf(r, 0, 0, 1, 2)
	for i := range 4 {
		n := w.newNode(r, v, link{world: w, node: fmt.Sprint("node", i)})
		// Two writers share a node, so that their equal writes are collapsed.
		for j := range 2 {
			w.every(fmt.Sprint(n.name, "writer", j), pause, func(r *rand.Rand) {
				c, what := oneOf(r, w.stored...), oneOf(r, "write", "write", "write", "keep", "adopt")
				if what == "keep" && r.IntN(2) == 0 {
					c = c.family[0]
				}
				w.publish(n, c, what)
			})
		}
		if i < erasers {
			w.erasers = append(w.erasers, n)
			w.every(n.name+"eraser", w.firstAge, func(r *rand.Rand) {
				c := oneOf(r, w.stored...)
				e := oneOf(r, erasure{}, erasure{mayMark: true}, erasure{mayMark: true}, erasure{mayMark: true, givesUp: true})
				e.wholeSession = r.IntN(3) > 0
				if w.erase(n, c, e); r.IntN(2) == 0 {
					w.publish(n, c, oneOf(r, "write", "write", "adopt"))
				}
			})
		}
	}
	reader := w.newNode(r, v, link{world: w, node: "reader"})
	w.every(reader.name, w.firstAge/4, func(r *rand.Rand) { w.read(reader, oneOf(r, w.contents...)) })
	for i := range oneOf(r, 0, 0, 1, 2) {
		n := w.newNode(r, v, link{world: w, node: fmt.Sprint("user", i), noDelete: r.IntN(2) == 0})
		w.every(n.name, w.firstAge/5, func(r *rand.Rand) { w.use(n, oneOf(r, w.contents...), r.IntN(3) > 0) })
	}
}

// startUpkeep starts the sweepers, the bucket's rule, the operator and the damage.
func (w *world) startUpkeep(r *rand.Rand, days int) {
	sweepers := oneOf(r, 0, 0, 1, 1, 2, 3)
	for i := range sweepers {
		name, clockError := fmt.Sprint("sweeper", i), oneOf(r, 0, 0, -w.firstAge/10, w.firstAge/2, 3*w.firstAge)
		m := ok(lifecycle.New(link{world: w, node: name}, lifecycle.Options{Now: func() time.Time { return time.Now().Add(clockError) }}))
		w.every(name, w.firstAge/4, func(*rand.Rand) {
			_, err := m.Sweep(context.Background(), lifecycle.SweepOptions{})
			w.locked(func() { w.expect(name, err) })
		})
	}
	if sweepers == 0 || r.IntN(3) == 0 {
		w.every("bucket", w.firstAge/30, func(*rand.Rand) { w.locked(w.expire) })
	}
	// The operator stores the same policy again, or a longer one. A change is given
	// two days to settle, so it is made only where no request stalls for that long.
	w.every("operator", 2*w.firstAge, func(r *rand.Rand) {
		if w.firstAge == policy.Day {
			days *= oneOf(r, 1, 1, 2, 7)
		}
		err := w.setPolicy(link{world: w, node: "operator"}, days)
		w.locked(func() { w.expect("operator", err) })
		time.Sleep(2 * w.longestStall()) // until that request, and the old rule, can act no more
	})
	if r.IntN(2) == 0 {
		w.every("damage", w.firstAge, func(r *rand.Rand) {
			w.locked(func() { w.damage(oneOf(r, w.stored...), r.IntN(1000)) })
		})
	}
}

// drain checks that once use stops, one sweep after a tenant's maximum age takes all
// its content, and one more after the same again takes the markers.
func (w *world) drain() {
	m := ok(lifecycle.New(link{world: w, node: "sweeper", faultless: true}, lifecycle.Options{}))
	stopped := time.Now()
	for range 4 {
		time.Sleep(w.ageOf(shortLived) + time.Minute) // a sweep errs on the safe side in reading the clock
		_, err := m.Sweep(context.Background(), lifecycle.SweepOptions{})
		w.must(err)
		for _, o := range w.under("") {
			if ages := time.Since(stopped) / w.ageOf(o.Tenant); ages >= 2 || ages == 1 && o.Role != layout.Marker {
				w.fault("%s is still there", o)
			}
		}
	}
}
