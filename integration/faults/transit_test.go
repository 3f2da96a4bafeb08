//go:build linux

package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/lifecycle"
)

// An edit returns the body that a reply is to arrive with.
type edit func(r *http.Request, status int, body []byte) []byte

// behind returns a node whose replies pass through an edit.
func behind(t *testing.T, s *testserver.Server, at site, edit edit) *node {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upload, _ := io.ReadAll(r.Body)
		reply, body, err := forward(s, r, upload)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		if len(body) > 0 {
			body = edit(r, reply.status, body)
		}
		reply.send(w, body, len(body))
	}))
	t.Cleanup(front.Close)
	at.Endpoint = front.URL
	b, closeIdle, err := at.open(t.Context())
	must(t, err)
	t.Cleanup(closeIdle)
	n, err := newNode(b, nil)
	must(t, err)
	return n
}

// once returns an edit that changes the first reply to hold a text, and fails
// the test if none does.
func once(t *testing.T, text, into string) edit {
	var struck atomic.Bool
	t.Cleanup(func() {
		if !struck.Load() {
			t.Errorf("no reply held %q", text)
		}
	})
	return func(_ *http.Request, _ int, body []byte) []byte {
		if !bytes.Contains(body, []byte(text)) || struck.Swap(true) {
			return body
		}
		return bytes.ReplaceAll(body, []byte(text), []byte(into))
	}
}

// These are the flips that do the most harm, which random ones seldom hit.
func TestWorstFlips(t *testing.T) {
	s := testserver.MinIO(t)
	redate := func(written time.Time, years int) edit {
		return func(_ *http.Request, _ int, body []byte) []byte {
			year := written.UTC().Year()
			return bytes.ReplaceAll(body, fmt.Append(nil, "<LastModified>", year), fmt.Append(nil, "<LastModified>", year+years))
		}
	}
	for name, test := range map[string]func(t *testing.T, f *fleet, at site, it item){
		"in the only copy, once": func(t *testing.T, f *fleet, at site, it item) {
			f.backdate(layout.NewCopy(it.baseKey()), storedBytes(t, it), time.Now())
			var struck atomic.Bool
			n := behind(t, s, at, func(r *http.Request, status int, body []byte) []byte {
				if status < http.StatusMultipleChoices && strings.Contains(r.URL.Path, it.Digest) && !struck.Swap(true) {
					body[len(body)-1] ^= 1
				}
				return body
			})
			if err := n.read(t.Context(), it); !errors.Is(err, errcode.AttachmentDigestMismatch) && !errors.Is(err, errcode.SpillDigestMismatch) {
				t.Errorf("the read that was struck: %v", err)
			}
			must(t, n.read(t.Context(), it))
		},
		"making an expired object look young to a writer": func(t *testing.T, f *fleet, at site, it item) {
			written := time.Now().Add(-2 * maxAge)
			f.backdate(it.baseKey(), storedBytes(t, it), written)
			must(t, behind(t, s, at, redate(written, +1)).write(t.Context(), it))
			f.journal.add(record{Kind: write, Items: []item{it}, End: time.Now()})
			f.check()
		},
		"making a young copy look expired to a sweeper": func(t *testing.T, f *fleet, at site, it item) {
			written := time.Now()
			f.backdate(layout.NewCopy(it.baseKey()), storedBytes(t, it), written)
			f.journal.add(record{Kind: write, Items: []item{it}, End: written})
			summary, err := behind(t, s, at, redate(written, -2)).lifecycle.Sweep(t.Context(), lifecycle.SweepOptions{})
			if err != nil || summary.Spared != 1 {
				t.Errorf("spared %d objects: %v", summary.Spared, err)
			}
			f.check()
		},
		"shortening the policy for a sweeper": func(t *testing.T, f *fleet, at site, it item) {
			f.backdate(it.baseKey(), storedBytes(t, it), time.Now().Add(-maxAge/2))
			n := behind(t, s, at, once(t, daysField(it)+"30", daysField(it)+"10"))
			_, err := n.lifecycle.Sweep(t.Context(), lifecycle.SweepOptions{})
			must(t, err)
			must(t, n.read(t.Context(), it))
		},
		"lengthening the policy for a writer": func(t *testing.T, f *fleet, at site, it item) {
			f.backdate(it.baseKey(), storedBytes(t, it), time.Now().Add(-maxAge/2))
			n := behind(t, s, at, once(t, daysField(it)+"30", daysField(it)+"70"))
			// The write may fail, but must not promise anything by the wrong age.
			if err := n.write(t.Context(), it); err != nil {
				must(t, n.write(t.Context(), it))
			}
			f.journal.add(record{Kind: write, Items: []item{it}, End: time.Now()})
			f.check()
		},
		"hiding a marker from a writer": func(t *testing.T, f *fleet, at site, it item) {
			f.backdate(layout.NewMarker(it.baseKey()), nil, time.Now())
			must(t, behind(t, s, at, once(t, ".gone-", ".gond-")).write(t.Context(), it))
			f.journal.add(record{Kind: write, Items: []item{it}, End: time.Now()})
			must(t, f.direct.Delete(t.Context(), it.baseKey())) // the sweeper's request lands
			f.check()
		},
	} {
		for _, backend := range []string{"s3", "minio"} {
			for _, it := range []item{newItem(1, false), newItem(1, true)} {
				t.Run(fmt.Sprintf("%s/%s/spill=%v", name, backend, it.Spill), func(t *testing.T) {
					f, bucket := bucketFleet(t, s)
					test(t, f, site{Backend: backend, Place: bucket}, it)
				})
			}
		}
	}
}

func daysField(it item) string {
	if it.Spill {
		return `"spillDays":`
	}
	return `"attachmentDays":`
}

// Once a base key has expired, a read rests on two replies that no checksum
// covers: the refusal of that key, and a listing. Over plain HTTP, a flipped bit
// in one may fail the read with a code, but must do no more harm than that.
func TestFlippedBitFailsOneReadAtMost(t *testing.T) {
	s := testserver.MinIO(t)
	for _, backend := range []string{"s3", "minio"} {
		for _, root := range []string{"<Error>", "<ListBucketResult"} {
			t.Run(backend+"/"+strings.Trim(root, "<>"), func(t *testing.T) {
				f, bucket := bucketFleet(t, s)
				it := newItem(1, false)
				f.backdate(layout.NewCopy(it.baseKey()), storedBytes(t, it), time.Now())
				var bits, next atomic.Int64 // in the reply, and the one to flip, counted from 1
				n := behind(t, s, site{Backend: backend, Place: bucket}, func(_ *http.Request, _ int, body []byte) []byte {
					if bytes.Contains(body, []byte(root)) {
						bits.Store(8 * int64(len(body)))
						if bit := next.Swap(0) - 1; bit >= 0 {
							body[bit/8] ^= 1 << (bit % 8)
						}
					}
					return body
				})
				must(t, n.read(t.Context(), it))
				order := f.random.Perm(int(bits.Load()))
				if len(order) == 0 {
					t.Fatal("the read met no such reply")
				}
				tries, failed := 100, 0
				if testing.Short() {
					tries = 10
				}
				order = order[:min(len(order), setting(t, "PANNIER_FAULT_BITS", tries))]
				for _, bit := range order {
					next.Store(int64(bit) + 1)
					err := n.read(t.Context(), it)
					if errcode.Of(err) != "" {
						failed++
						err = n.read(t.Context(), it)
					}
					if err != nil {
						t.Errorf("byte %d, bit %d: %v", bit/8, bit%8, err)
					}
				}
				t.Logf("flipped %d of %d bits, and %d reads failed", len(order), bits.Load(), failed)
			})
		}
	}
}
