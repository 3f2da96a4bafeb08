//go:build linux

package faults_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"go.uber.org/goleak"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/awsenv"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
	"github.com/pannier/pannier/store/minio"
	"github.com/pannier/pannier/store/s3"
)

// nodeVariable holds a nodeConfig, and turns the test binary into that node.
const nodeVariable = "PANNIER_FAULT_NODE"

const stallTimeout = time.Second

var errWrongBytes = errors.New("wrong bytes")

// A site says how to reach a store.
type site struct {
	Backend  string // "s3", "minio" or "fs"
	Endpoint string
	Place    string // the bucket or folder
}

type nodeConfig struct {
	Site    site
	Journal string
	Seed    uint64
	Sweeper bool
}

func TestMain(m *testing.M) {
	if config := os.Getenv(nodeVariable); config == "" {
		m.Run()
	} else if err := runNode(config); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// open returns a backend, and a function that closes its idle connections.
func (s site) open(ctx context.Context) (b store.Backend, closeIdle func(), err error) {
	if s.Backend == "fs" {
		b, err = fs.New(s.Place)
		return b, func() {}, err
	}
	env, err := awsenv.Load(ctx, s.Endpoint, "")
	if err != nil {
		return nil, nil, err
	}
	transport := awsenv.Transport(env)
	if s.Backend == "minio" {
		b, err = minio.New(minio.Config{Endpoint: s.Endpoint, Bucket: s.Place, Transport: transport, StallTimeout: stallTimeout})
	} else {
		b, err = s3.New(ctx, s3.Config{Bucket: s.Place, StallTimeout: stallTimeout, Client: awss3.NewFromConfig(env, func(o *awss3.Options) {
			o.BaseEndpoint, o.UsePathStyle, o.HTTPClient = &s.Endpoint, true, &http.Client{Transport: transport}
		})})
	}
	return b, transport.CloseIdleConnections, err
}

// A node is a process that calls the library and journals what comes of it.
type node struct {
	stores    *pannier.Pannier
	session   *attachment.Store
	lifecycle *lifecycle.Manager
	journal   *journal
}

func newNode(b store.Backend, j *journal) (n *node, err error) {
	n = &node{journal: j}
	if n.stores, err = pannier.New(b, pannier.Options{CacheBytes: -1}); err == nil {
		n.session, err = n.stores.Attachments().ForSession(imageSession)
	}
	if err == nil {
		n.lifecycle, err = lifecycle.New(b, lifecycle.Options{Parallel: 4})
	}
	return n, err
}

// runNode works until its input is closed, and then looks for leaks. Its
// context is never cancelled, as that would clean up after the library.
func runNode(config string) error {
	ctx := context.Background()
	var c nodeConfig
	if err := json.Unmarshal([]byte(config), &c); err != nil {
		return err
	}
	j, err := openJournal(c.Journal)
	if err != nil {
		return err
	}
	defer j.close()
	b, closeIdle, err := c.Site.open(ctx)
	if err != nil {
		return err
	}
	n, err := newNode(b, j)
	if err != nil {
		return err
	}
	leaks := watchLeaks(closeIdle)

	kinds, lanes := []kind{write, write, write, write, keep, read, read, read, page}, 2
	if c.Sweeper {
		kinds, lanes = []kind{sweep}, 1
	}
	var stop atomic.Bool
	var wg sync.WaitGroup
	for lane := range lanes {
		wg.Go(func() {
			for r := rand.New(rand.NewPCG(c.Seed, uint64(lane))); !stop.Load(); {
				n.call(ctx, kinds[r.IntN(len(kinds))], r)
			}
		})
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	stop.Store(true)
	// From here on, no finalizer closes a file that was forgotten.
	debug.SetGCPercent(-1)
	wg.Wait()
	r := rand.New(rand.NewPCG(c.Seed, uint64(lanes)))
	for _, k := range kinds {
		n.call(ctx, k, r)
	}
	return errors.Join(err, n.stores.FinishRenewals(ctx), leaks(20*time.Second))
}

// watchLeaks returns a function that waits for the goroutines and descriptors
// that are new since this call to go, and names those that stay.
func watchLeaks(closeIdle func()) func(patience time.Duration) error {
	goroutines, before := goleak.IgnoreCurrent(), descriptors()
	return func(patience time.Duration) error {
		for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
			closeIdle()
			err := goleak.Find(goroutines)
			if left := slices.DeleteFunc(descriptors(), func(d string) bool { return slices.Contains(before, d) }); len(left) > 0 {
				err = errors.Join(err, fmt.Errorf("descriptors left open: %q", left))
			}
			if err == nil || time.Since(start) >= patience {
				return err
			}
		}
	}
}

func descriptors() (open []string) {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		panic(err)
	}
	for _, e := range entries {
		if target, err := os.Readlink("/proc/self/fd/" + e.Name()); err == nil {
			open = append(open, e.Name()+" "+target)
		}
	}
	return open
}

// pick favours what was planted or touched a moment ago, on any node, so that
// calls meet on one key. Some of it was never written, or not to the end.
func (n *node) pick(r *rand.Rand, freshPercent int, fits func(item) bool) item {
	records := n.journal.all()
	if len(records) > 0 && r.IntN(100) >= freshPercent {
		reach := []int{10, 40, len(records)}[r.IntN(3)]
		planted := r.IntN(2) == 0
		for _, rec := range slices.Backward(records[:len(records)-r.IntN(min(reach, len(records)))]) {
			if len(rec.Items) > 0 && fits(rec.Items[0]) && (!planted || rec.Kind == plantedExpired || rec.Kind == plantedOld) {
				return rec.Items[0]
			}
		}
	}
	isSpill := r.IntN(2) == 0
	if !fits(item{Spill: isSpill}) {
		isSpill = !isSpill
	}
	return newItem(r.Uint64(), isSpill)
}

func (n *node) call(ctx context.Context, k kind, r *rand.Rand) {
	rec := record{Kind: k, Pid: os.Getpid()}
	switch k {
	case sweep:
		time.Sleep(time.Duration(r.IntN(100)) * time.Millisecond)
	case write:
		rec.Items = []item{n.pick(r, 40, func(item) bool { return true })}
		for !rec.Items[0].Spill && len(rec.Items) < 3 && r.IntN(3) == 0 {
			if it := n.pick(r, 40, func(it item) bool { return !it.Spill }); it.ofSession() == rec.Items[0].ofSession() {
				rec.Items = append(rec.Items, it)
			}
		}
	default:
		rec.Items = []item{n.pick(r, 5, func(it item) bool { return it.Spill || k != page })}
	}
	rec.Start = time.Now()
	n.journal.add(rec)
	var err error
	switch k {
	case write:
		err = n.write(ctx, rec.Items...)
	case keep:
		err = n.keep(ctx, rec.Items[0])
	case read:
		err = n.read(ctx, rec.Items[0])
	case page:
		err = n.page(ctx, rec.Items[0], r)
	default:
		var s lifecycle.Summary
		s, err = n.lifecycle.Sweep(ctx, lifecycle.SweepOptions{})
		rec.Removed = s.Attachments.Objects + s.Spills.Objects
	}
	if rec.End = time.Now(); err != nil {
		rec.Code, rec.Error = errcode.Of(err), err.Error()
	}
	n.journal.add(rec)
}

// attachments returns the view of an image's owner.
func (n *node) attachments(it item) *attachment.Store {
	if it.ofSession() {
		return n.session
	}
	return n.stores.Attachments()
}

// write stores one spill, or a batch of attachments.
func (n *node) write(ctx context.Context, items ...item) error {
	if it := items[0]; it.Spill {
		ref, err := n.stores.Spills().Save(ctx, it.ns(), bytes.NewReader(it.data()))
		if err == nil && ref.Locator != it.locator() {
			return errWrongBytes
		}
		return err
	}
	var inputs []admission.Input
	for _, it := range items {
		inputs = append(inputs, admission.Input{Data: it.data()})
	}
	refs, err := n.attachments(items[0]).Admit(ctx, inputs)
	if err == nil && !slices.EqualFunc(refs, items, func(ref attachment.Ref, it item) bool { return ref.ID == it.id() }) {
		return errWrongBytes
	}
	return err
}

func (n *node) keep(ctx context.Context, it item) error {
	if it.Spill {
		return n.stores.Spills().Keep(ctx, it.scope(), it.locator())
	}
	return n.attachments(it).Keep(ctx, attachment.Ref{ID: it.id()})
}

func (n *node) read(ctx context.Context, it item) error {
	if !it.Spill {
		content, err := n.attachments(it).OpenID(ctx, it.id())
		if err == nil && !bytes.Equal(content.Bytes(), it.data()) {
			return errWrongBytes
		}
		return err
	}
	text, err := n.stores.Spills().Read(ctx, it.scope(), it.locator())
	if err != nil {
		return err
	}
	defer text.Close()
	// What comes before an error must be right too.
	got, err := io.ReadAll(text)
	if want := it.data(); !bytes.HasPrefix(want, got) || err == nil && len(got) != len(want) {
		return errWrongBytes
	}
	return err
}

func (n *node) page(ctx context.Context, it item, r *rand.Rand) error {
	want := it.data()
	offset := r.Int64N(int64(len(want)))
	p, err := n.stores.Spills().Page(ctx, it.scope(), it.locator(), spill.PageRequest{Offset: offset})
	if err == nil && (p.Offset > offset || p.NextOffset <= offset || !bytes.Equal(p.Raw, want[p.Offset:p.NextOffset])) {
		return errWrongBytes
	}
	return err
}
