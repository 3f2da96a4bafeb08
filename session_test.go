package pannier_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

// session returns a session's view of the attachments on a new node.
func (f *fleet) session(ns string) *attachment.Store {
	s, err := f.node().Attachments().ForSession(ns)
	f.must(err)
	return s
}

// stow stores an image for each of some sessions.
func (f *fleet) stow(seed uint64, sessions ...string) (ref attachment.Ref) {
	for _, ns := range sessions {
		refs, err := f.session(ns).Admit(f.t.Context(), []admission.Input{{Data: testimage.PNG(8, 8, seed)}})
		f.must(err)
		ref = refs[0]
	}
	return ref
}

func (f *fleet) eraseSessions(sessions ...string) {
	for _, ns := range sessions {
		_, err := f.node().EraseSession(f.t.Context(), ns)
		f.must(err)
	}
}

func (f *fleet) holds(ref attachment.Ref) bool {
	_, err := f.nodeOn(f, pannier.Options{NoRenew: true}).Attachments().Open(f.t.Context(), ref)
	return err == nil
}

func TestErasingASessionTakesItsOwnAndNothingElse(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		own, shared := f.stow(2, "s"), f.stow(3, "s", "other")
		f.stow(1, "s") // the tenant holds this one too
		removed, err := f.node().EraseSession(t.Context(), "s")
		image, text := f.stored()
		if err != nil || removed.Objects != 4 || f.holds(own) || text || !f.holds(shared) || !image {
			t.Errorf("got %+v, %v and %q", removed, err, f.Keys())
		}
		if f.eraseSessions("other"); f.holds(shared) {
			t.Error("it outlived its last owner")
		}
	})
}

func TestASessionIsFoundAmongThousandsOfOtherObjects(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		for i := range 3000 {
			f.Set(layout.SessionOwner(fmt.Sprint("s", i%30)).Base(layout.Tenant("default").Attachment(layout.Digest{byte(i / 30 * 5), byte(i / 30)})), nil)
		}
		listed, err := f.session("s7").List(t.Context())
		f.must(err)
		removed, err := f.node().EraseSession(t.Context(), "s7")
		f.must(err)
		if left, _ := f.node().Usage(t.Context()); len(listed) != 100 || removed.Objects != 100 || left.Attachments.Objects != 2901 {
			t.Errorf("listed %d, removed %+v, and left %+v", len(listed), removed, left)
		}
	})
}

func TestASessionsColdReadIsOneRequest(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		ref := f.stow(2, "a", "b")
		f.TakeCounts()
		_, err := f.session("b").Open(t.Context(), ref)
		f.must(err)
		f.wantRequests("its own", memstore.Counts{Get: 1})
		_, err = f.session("fork").Open(t.Context(), ref)
		f.must(err)
		f.wantRequests("another's", memstore.Counts{Get: 2, List: 1})
	})
}

func TestUseKeepsContentForItsOwnersAndMakesNoNewOwner(t *testing.T) {
	for name, use := range map[string]func(*fleet, attachment.Ref) error{
		"a fork reads": func(f *fleet, ref attachment.Ref) error {
			_, err := f.session("fork").Open(f.t.Context(), ref)
			return err
		},
		"a host with no session reads": func(f *fleet, ref attachment.Ref) error {
			_, err := f.node().Attachments().Open(f.t.Context(), ref)
			return err
		},
		"a host with no session keeps": func(f *fleet, ref attachment.Ref) error { return f.node().Attachments().Keep(f.t.Context(), ref) },
	} {
		withFleet(t, func(t *testing.T, f *fleet) {
			ref := f.stow(2, "parent")
			for range 20 {
				time.Sleep(5 * oneDay)
				f.sweep()
				f.stow(2, "stranger") // so there is always a young object that is not the parent's
				f.must(use(f, ref))
			}
			if f.eraseSessions("stranger"); !f.holds(ref) {
				t.Errorf("%s: the parent's objects expired", name)
			}
			if f.eraseSessions("parent"); f.holds(ref) {
				t.Errorf("%s: it outlived its owners: %q", name, f.Keys())
			}
		})
	}
}

func TestAnImageThatThousandsOfSessionsHoldCostsEachAFewRequests(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *fleet) {
		base := f.Keys()[0]
		for i := range 5000 {
			f.Set(layout.SessionOwner(fmt.Sprint(i)).Base(base), f.Data(base))
		}
		f.stow(1, "new", "new")
		f.wantRequests("stowed twice", memstore.Counts{List: 6, Create: 1, Get: 1})
		// A marker counts although it lies beyond the first page.
		f.Set(layout.NewMarker(layout.SessionOwner("new").Base(base)), nil)
		f.stow(1, "new")
		f.wantRequests("marked", memstore.Counts{List: 3, Create: 1})
	})
}

func TestOtherNodesSeeAnErasure(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		ref, reader, restorer := f.stow(2, "s"), f.session("s"), f.session("s")
		_, err := reader.Open(t.Context(), ref)
		f.must(err)
		f.Before = func(context.Context, string, string) error {
			time.Sleep(20 * time.Millisecond)
			return nil
		}
		turn := func() (waited bool, err error) {
			began := time.Now()
			_, err = restorer.OpenCached(t.Context(), ref)
			waited = time.Since(began) > 0
			f.must(restorer.FinishRenewals(t.Context()))
			return waited, err
		}
		for i := range 20 {
			if waited, err := turn(); err != nil || waited != (i == 0) {
				t.Fatalf("turn %d: waited: %t, %v", i, waited, err)
			}
			time.Sleep(40 * time.Second)
		}
		_, err = reader.Open(t.Context(), ref)
		f.must(err)
		f.eraseSessions("s")
		if _, err := reader.Open(t.Context(), ref); !errors.Is(err, errcode.AttachmentNotFound) {
			t.Errorf("a read: got %v", err)
		}
		time.Sleep(time.Minute)
		if _, err := turn(); !errors.Is(err, errcode.AttachmentNotFound) || len(restorer.Confirm(t.Context(), ref)) != 1 {
			t.Errorf("a restore: got %v", err)
		}
		if f.stow(2, "s"); restorer.Confirm(t.Context(), ref) != nil {
			t.Error("it is still gone after another node has stowed it again")
		}
	})
}

func TestARestoreOnAnotherNodeStopsSendingAnErasedImage(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		turn := fmt.Appendf(nil, `[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":%q}}]}]`,
			base64.StdEncoding.EncodeToString(testimage.PNG(8, 8, 2)))
		log, err := f.node().Histories().Stow(t.Context(), turn, history.StowOptions{Namespace: "s"})
		f.must(err)
		profile, err := history.Preset("anthropic")
		f.must(err)
		p := f.node()
		sendsImage := func() bool {
			request, err := p.Histories().Restore(t.Context(), log.Bytes(), history.RestoreOptions{Profile: &profile, Scope: f.scope})
			f.must(err)
			f.must(p.FinishRenewals(t.Context()))
			return strings.Contains(string(request.Bytes()), `"base64"`)
		}
		f.TakeCounts()
		cold, warm := sendsImage(), sendsImage()
		f.wantRequests("a cold turn and a warm one", memstore.Counts{Get: 1})
		f.Before = func(context.Context, string, string) error { return storeDown }
		time.Sleep(5 * time.Minute)
		inOutage := sendsImage()
		f.Before = nil
		f.eraseSessions("s")
		time.Sleep(time.Minute)
		if erased := sendsImage(); !cold || !warm || !inOutage || erased {
			t.Errorf("the image was sent when cold: %t, warm: %t, in an outage: %t, erased: %t", cold, warm, inOutage, erased)
		}
	})
}

func TestACachedHistorySurvivesAnOutage(t *testing.T) {
	for name, outage := range map[string]func(context.Context, string, string) error{
		"stopped": func(context.Context, string, string) error { return storeDown },
		"frozen":  func(ctx context.Context, _, _ string) error { <-ctx.Done(); return ctx.Err() },
	} {
		withFleet(t, func(t *testing.T, f *fleet) {
			s := f.session("s")
			erased, refs := f.stow(99, "erased"), []attachment.Ref{}
			for i := range 30 {
				refs = append(refs, f.stow(uint64(i), "s"))
				_, err := s.OpenCached(t.Context(), refs[i])
				f.must(err)
			}
			f.eraseSessions("erased")
			s.Confirm(t.Context(), erased)
			f.Before = outage
			for range 3 {
				time.Sleep(2 * time.Minute)
				began := time.Now()
				for _, ref := range refs {
					_, err := s.OpenCached(t.Context(), ref)
					f.must(err)
				}
				if gone := s.Confirm(t.Context(), append(refs, erased)...); !slices.Equal(gone, []attachment.ID{erased.ID}) || time.Since(began) > 3*time.Second {
					t.Errorf("%s: got %q after %v", name, gone, time.Since(began))
				}
			}
			f.must(s.FinishRenewals(t.Context()))
		})
	}
}

func TestMadeUpIDsAreLookedUpInBulk(t *testing.T) {
	for others, most := range map[int]int{0: 1, 5000: 17} {
		withFleet(t, func(t *testing.T, f *fleet) {
			madeUp := func(i int) layout.Digest { return layout.Digest{byte(i), byte(i >> 8), 1} }
			for i := range others {
				f.Set(layout.Tenant("default").Attachment(madeUp(10_000+i)), nil)
			}
			var ids []attachment.ID
			var refs []attachment.Ref
			for i := range 10_000 {
				ids = append(ids, attachment.ID(layout.ID(madeUp(i))))
				refs = append(refs, attachment.Ref{ID: ids[i]})
			}
			time.Sleep(20 * oneDay)
			s := f.session("s")
			s.Renew(t.Context(), append(ids, f.ref.ID)...)
			// The one that exists is listed again, and copied.
			if got := f.TakeCounts(); got.List > most+1 || got.Create != 1 {
				t.Errorf("among %d others: got %+v", others, got)
			}
			s.Renew(t.Context(), ids...)
			f.wantRequests("the next turn", memstore.Counts{})
			gone := f.session("s").Confirm(t.Context(), append(refs, f.ref)...)
			if got := f.TakeCounts(); !slices.Equal(gone, ids) || got.List > most || got.Stat > 0 {
				t.Errorf("among %d others: %d are gone, by %+v", others, len(gone), got)
			}
		})
	}
}

func TestAdoptFindsNamesHoweverTheyAreWritten(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		ref := f.stow(2, "s")
		digits, other := string(ref.ID[7:]), strings.Repeat("0", 64)
		plain := "attachment://sha256/" + digits + "?type=image/png and " + string(f.loc)
		utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
		documents := []string{
			plain, utf16, strings.ReplaceAll(plain, "/", `\/`), strings.ReplaceAll(plain, "/", `\\u002F`),
			"[image saved as attachment://sha256/" + digits + "; see " + string(f.loc) + "]",
			fmt.Sprintf(`{"id":%q} %s %[2]s, and pulled image@sha256:%s`, ref.ID, f.loc, other),
		}
		for pad := 64<<10 - 600; pad < 64<<10; pad += 37 { // across the end of a piece
			documents = append(documents, strings.Repeat(" ", pad)+plain+strings.Repeat(" ", 500))
		}
		for i, document := range documents {
			fork, _ := f.scope.Fork(fmt.Sprint("fork", i))
			done, err := f.node().Adopt(t.Context(), fork, strings.NewReader(document))
			if err != nil || done.Attachments != 1 || done.Spills != 1 || len(done.Gone) > 0 {
				t.Errorf("document %d: got %+v, %v", i, done, err)
			}
		}

		stranger, _ := spill.NewScope("stranger")
		done, err := f.node().Adopt(t.Context(), stranger, strings.NewReader(plain+" attachment://sha256/"+other))
		if !errors.Is(err, errcode.SpillForbidden) || done.Attachments != 1 || done.Spills != 0 || !slices.Equal(done.Gone, []string{"sha256:" + other}) {
			t.Errorf("a stranger: got %+v, %v", done, err)
		}
		f.TakeCounts()
		_, err = f.node().Adopt(t.Context(), stranger, io.MultiReader(strings.NewReader(plain), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if !errors.Is(err, errcode.MessageInvalid) {
			t.Errorf("a document that was cut: got %v", err)
		}
		f.wantRequests("a document that was cut", memstore.Counts{})
	})
}

func FuzzAdopt(f *testing.F) {
	digits := strings.Repeat("0a", 32)
	f.Add(`{"id": "sha256:` + digits + `"} attachment:\/\/sha256\/` + digits + " spill://s/" + digits)
	f.Add("sha256spill:sha256:" + digits + "0\nsha256:" + digits)
	f.Fuzz(func(t *testing.T, document string) {
		p, err := pannier.New(new(memstore.Backend), pannier.Options{})
		must(t, err)
		as, _ := spill.NewScope("s")
		done, err := p.Adopt(t.Context(), as, strings.NewReader(document))
		if err != nil && !errors.Is(err, errcode.SpillForbidden) || done.Attachments+done.Spills > 0 {
			t.Errorf("got %+v, %v", done, err)
		}
		for _, loc := range spill.FindLocators(document) {
			if loc.Namespace() == "s" && strings.ToValidUTF8(document, "") == document && !slices.Contains(done.Gone, string(loc)) {
				t.Errorf("%s was not found", loc)
			}
		}
	})
}

func TestExportWritesWhatIsSoundAndRenewsNothing(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		own, damaged := f.stow(2, "s"), f.stow(3, "s")
		f.stow(4, "other")
		long, err := f.node().Spills().Save(t.Context(), "s", strings.NewReader(string(testtext.Noise(1<<20, 1))))
		f.must(err)
		for _, key := range f.Keys() {
			if data := f.Data(key); strings.Contains(key, string(damaged.ID[7:])) || len(data) > 1<<19 {
				data[len(data)/2] ^= 1
				f.Set(key, data)
			}
		}
		time.Sleep(20 * oneDay)
		f.TakeCounts()
		files := map[string]string{}
		write := func(name string, size int64, content io.Reader) error {
			data, err := io.ReadAll(content)
			if err != nil {
				return errors.Join(err, pannier.ErrFileDropped)
			}
			if int64(len(data)) == size {
				files[name] = string(data)
			}
			return nil
		}
		p := f.node()
		index, err := p.ExportSession(t.Context(), "s", write)
		var written pannier.ExportIndex
		f.must(json.Unmarshal([]byte(files["index.json"]), &written))
		delete(files, "index.json")
		want := map[string]string{
			"attachments/" + string(own.ID[7:]) + ".png": string(testimage.PNG(8, 8, 2)), "spills/" + string(f.loc[8:]) + ".txt": "a long log\n",
		}
		if _, partial := errors.AsType[*errcode.Partial](err); !partial || !maps.Equal(files, want) || len(written.Files) != 2 ||
			!slices.Equal(index.Damaged, []string{string(damaged.ID), string(long.Locator)}) {
			t.Errorf("got %+v, %v", index, err)
		}
		if index, _ = p.ExportTenant(t.Context(), write); len(index.Files) != 4 {
			t.Errorf("the tenant: got %+v", index)
		}
		if f.must(p.FinishRenewals(t.Context())); f.TakeCounts().Create > 0 {
			t.Errorf("it renewed: %q", f.Keys())
		}

		// An archive cannot take back the start of the spill that is damaged in the middle.
		_, err = p.ExportSession(t.Context(), "s", func(name string, _ int64, content io.Reader) error {
			if name == "index.json" {
				t.Error("an archive with half a file was finished")
			}
			_, err := io.Copy(io.Discard, content)
			return err
		})
		if !errors.Is(err, errcode.SpillDigestMismatch) {
			t.Errorf("an archive: got %v", err)
		}

		clear(files)
		f.failing("get", storeDown)
		if _, err := f.node().ExportTenant(t.Context(), write); !errors.Is(err, errcode.StoreUnavailable) || len(files) > 0 {
			t.Errorf("in an outage: got %v", err)
		}
	})
}
