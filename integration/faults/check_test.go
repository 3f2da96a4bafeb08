//go:build linux

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

// A breach is a way in which a run can break the library's promises.
type breach string

const (
	wrongBytes breach = "wrong bytes"
	wrongCode  breach = "wrong code"
	lost       breach = "lost"
	notRenewed breach = "not renewed"
	unsound    breach = "unsound object"
	unexpected breach = "unexpected object"
	unswept    breach = "not swept"
)

type finding struct {
	breach breach
	detail string
}

// promised returns when each item was first promised to stay readable.
func promised(records []record) map[item]time.Time {
	since := map[item]time.Time{}
	for _, r := range records {
		for _, it := range r.Items {
			if first, ok := since[it]; r.promises() && (!ok || r.End.Before(first)) {
				since[it] = r.End
			}
		}
	}
	return since
}

// judge finds the calls that gave wrong bytes, and those whose failure nothing in
// the journal accounts for.
func judge(records []record) (found []finding) {
	since := promised(records)
	for _, call := range records {
		switch {
		case !call.isCall() || call.Error == "":
		case call.Error == errWrongBytes.Error():
			found = append(found, finding{wrongBytes, fmt.Sprint(call.Kind, call.Items)})
		case !excused(call, records, since):
			found = append(found, finding{wrongCode, fmt.Sprint(call.Kind, call.Items, " ", call.Error)})
		}
	}
	return found
}

// excused reports whether something that the test did accounts for a call's error.
func excused(call record, records []record, promisedSince map[item]time.Time) bool {
	if slices.ContainsFunc(records, func(r record) bool { return r.Kind == outage && r.Code == call.Code && r.overlaps(call) }) {
		return true
	}
	// A call may join an earlier one of its process, and then shares that one's replies.
	span := call
	for _, r := range records {
		if r.isCall() && r.Pid == call.Pid && r.overlaps(call) && r.Start.Before(span.Start) && slices.ContainsFunc(r.Items, call.has) {
			span.Start = r.Start
		}
	}
	// A call for a session's image also lists, and may read, the objects of its other owners.
	content := func(base string) string {
		name, _, _ := strings.Cut(base, ".")
		return name
	}
	struck := func(k kind) bool {
		return slices.ContainsFunc(records, func(r record) bool {
			return r.Kind == k && r.overlaps(span) &&
				(r.Base == "" || call.Kind == sweep || slices.ContainsFunc(call.Items, func(it item) bool { return content(it.baseKey()) == content(r.Base) }))
		})
	}
	// Nothing is asked for again, so one damaged reply may fail its call.
	switch call.Code {
	case errcode.StoreMisconfigured:
		return struck(garbled)
	case errcode.AttachmentDigestMismatch, errcode.SpillDigestMismatch:
		return call.Kind != write && call.Kind != sweep && struck(flipped)
	case errcode.AttachmentNotFound, errcode.SpillNotFound:
		if call.Kind == write || call.Kind == sweep {
			return false
		}
		first, ok := promisedSince[call.Items[0]]
		return !ok || !first.Before(call.Start) || struck(garbled)
	}
	return false
}

// inspect checks every stored object against its key, sweeps, and then reads
// back all that was promised.
func inspect(t *testing.T, b store.Backend, records []record) (found []finding) {
	ctx := t.Context()
	n, err := newNode(b, nil)
	must(t, err)
	known := map[string]bool{}
	for _, r := range records {
		for _, it := range r.Items {
			known[it.baseKey()] = true
		}
	}
	for info, err := range b.List(ctx, "") {
		must(t, err)
		key, ok := layout.Parse(info.Key)
		switch {
		case info.Key == layout.PolicyKey, ok && key.Role == layout.Marker && info.Size == 0:
		case !known[key.Base]:
			found = append(found, finding{unexpected, info.Key})
		default:
			if err := checkObject(ctx, b, info.Key, key); err != nil {
				found = append(found, finding{unsound, fmt.Sprint(info.Key, ": ", err)})
			}
		}
	}

	_, err = n.lifecycle.Sweep(ctx, lifecycle.SweepOptions{})
	must(t, err)
	young := map[string]bool{}
	for info, err := range b.List(ctx, "") {
		must(t, err)
		key, _ := layout.Parse(info.Key)
		if age := time.Since(info.Modified); age > maxAge {
			found = append(found, finding{unswept, info.Key})
		} else if age < maxAge/4 && key.Role != layout.Marker {
			young[key.Base] = true
		}
	}
	since := promised(records)
	for it := range since {
		if err := n.read(ctx, it); errors.Is(err, errWrongBytes) {
			found = append(found, finding{wrongBytes, it.baseKey()})
		} else if err != nil {
			found = append(found, finding{lost, fmt.Sprint(it.baseKey(), ": ", err)})
		}
	}
	for _, r := range records {
		for _, it := range r.Items {
			if r.isCall() && r.promises() && !young[it.baseKey()] {
				found = append(found, finding{notRenewed, it.baseKey()})
			}
		}
	}
	t.Logf("read back %d promised items", len(since))
	return found
}

func checkObject(ctx context.Context, b store.Backend, name string, key layout.Key) error {
	if key.Area == layout.Spills {
		return spillfile.Check(ctx, b, name)
	}
	return objects.CheckDigest(ctx, b, name, key.Digest)
}

// check fails the test for each finding.
func (f *fleet) check() {
	records := f.journal.all()
	for _, found := range append(judge(records), inspect(f.t, f.direct, records)...) {
		f.t.Errorf("%s: %s", found.breach, found.detail)
	}
}

func TestCheckerFindsEachBreach(t *testing.T) {
	image, text := newItem(1, false), newItem(1, true)
	failed := func(code errcode.Code, message string) func(*fleet, string) {
		return func(f *fleet, _ string) {
			f.journal.add(record{Kind: read, Items: []item{image}, Start: time.Now(), End: time.Now(), Code: code, Error: message})
		}
	}
	for name, c := range map[string]struct {
		spoil func(f *fleet, dir string)
		want  []breach
	}{
		"nothing":                    {func(*fleet, string) {}, nil},
		"wrong bytes":                {failed("", errWrongBytes.Error()), []breach{wrongBytes}},
		"no code":                    {failed("", "EOF"), []breach{wrongCode}},
		"missing though promised":    {failed(errcode.AttachmentNotFound, "gone"), []breach{wrongCode}},
		"damaged with no flip":       {failed(errcode.AttachmentDigestMismatch, "damaged"), []breach{wrongCode}},
		"unavailable with no outage": {failed(errcode.StoreUnavailable, "down"), []breach{wrongCode}},
		"missing while another's listing was garbled": {
			func(f *fleet, dir string) {
				f.journal.add(record{Kind: garbled, Base: text.baseKey(), Start: time.Now(), End: time.Now().Add(time.Hour)})
				failed(errcode.AttachmentNotFound, "gone")(f, dir)
			},
			[]breach{wrongCode},
		},
		"deleted": {
			func(f *fleet, dir string) { must(f.t, os.Remove(filepath.Join(dir, image.baseKey()))) },
			[]breach{lost, notRenewed},
		},
		"cut short": {
			func(f *fleet, dir string) { must(f.t, os.Truncate(filepath.Join(dir, text.baseKey()), 100)) },
			[]breach{unsound, lost},
		},
		"partial copy": {
			func(f *fleet, _ string) { f.backdate(layout.NewCopy(image.baseKey()), image.data()[:100], time.Now()) },
			[]breach{unsound},
		},
		"about to expire": {
			func(f *fleet, _ string) { f.backdate(image.baseKey(), image.data(), time.Now().Add(-maxAge+time.Hour)) },
			[]breach{notRenewed},
		},
		"expired stray": {
			func(f *fleet, _ string) { f.backdate("v1/stray", nil, time.Now().Add(-2*maxAge)) },
			[]breach{unexpected, unswept},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			f := diskFleet(t, dir)
			n, err := newNode(f.direct, f.journal)
			must(t, err)
			for _, it := range []item{image, text} {
				must(t, n.write(t.Context(), it))
				f.journal.add(record{Kind: write, Items: []item{it}, End: time.Now()})
			}
			c.spoil(f, dir)
			var got []breach
			for _, found := range append(judge(f.journal.all()), inspect(t, f.direct, f.journal.all())...) {
				got = append(got, found.breach)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}

func TestLeaksAreFound(t *testing.T) {
	leaks := watchLeaks(func() {})
	file, err := os.Open(os.DevNull)
	must(t, err)
	if leaks(0) == nil {
		t.Error("an open file went unnoticed")
	}
	file.Close()
	end := make(chan struct{})
	go func() { <-end }()
	if leaks(0) == nil {
		t.Error("a goroutine went unnoticed")
	}
	close(end)
	must(t, leaks(time.Minute))
}
