package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// A reaction is what a server does with a request before it serves it.
type reaction func(ctx context.Context, method string) error

func up(context.Context, string) error { return nil }

func frozen(ctx context.Context, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func replying(status int, code string) reaction {
	return func(context.Context, string) error {
		return &Refusal{Status: status, Code: code, RetryAfter: time.Minute, Err: errors.New(code)}
	}
}

// A fakeServer is a driver whose transfers take a second for each byte.
type fakeServer struct {
	Driver
	react    atomic.Value
	requests atomic.Int64
}

func (s *fakeServer) serve(ctx context.Context, method string) error {
	s.requests.Add(1)
	return s.react.Load().(reaction)(ctx, method)
}

func (s *fakeServer) Head(ctx context.Context, _ string) (store.Info, error) {
	return store.Info{}, s.serve(ctx, "HEAD")
}

func (s *fakeServer) Delete(ctx context.Context, _ string) error { return s.serve(ctx, "DELETE") }

func (s *fakeServer) Put(ctx context.Context, _ string, u Upload) (string, error) {
	if err := s.serve(ctx, "PUT"); err != nil {
		return "", err
	}
	_, err := io.Copy(io.Discard, trickle{ctx, s, u.Body})
	return "etag", err
}

func (s *fakeServer) Get(ctx context.Context, _, _ string) (Download, error) {
	body := io.NopCloser(trickle{ctx, s, strings.NewReader("0123456789")})
	return Download{Body: body, Length: 10, Modified: time.Now()}, s.serve(ctx, "GET")
}

type trickle struct {
	ctx    context.Context
	server *fakeServer
	r      io.Reader
}

func (t trickle) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	if err := errors.Join(t.server.serve(t.ctx, "body"), t.ctx.Err()); err != nil {
		return 0, err
	}
	return t.r.Read(p[:1])
}

func withServer(t *testing.T, react reaction, test func(context.Context, *fakeServer, *Backend)) {
	synctest.Test(t, func(t *testing.T) {
		s := &fakeServer{}
		s.react.Store(react)
		b, _ := New(s, "bucket", "", Retry{})
		test(store.WithPatience(t.Context(), store.TurnPatience), s, b)
		time.Sleep(2 * pingFor) // the bubble fails if pings go on for ever
	})
}

func download(ctx context.Context, b *Backend) error {
	r, _, err := b.Get(ctx, "key", store.Range{})
	if err == nil {
		defer r.Close()
		_, err = io.Copy(io.Discard, r)
	}
	return err
}

func TestAnOutageCostsImpatientCallsOneWait(t *testing.T) {
	for name, outage := range map[string]reaction{
		"frozen":         frozen,
		"stopped":        func(context.Context, string) error { return syscall.ECONNREFUSED },
		"behind a proxy": replying(http.StatusBadGateway, ""),
		"starting":       replying(http.StatusServiceUnavailable, "XMinioServerNotInitialized"),
	} {
		withServer(t, outage, func(ctx context.Context, s *fakeServer, b *Backend) {
			var lost time.Duration
			for range 10 {
				start := time.Now()
				for _, err := range []error{b.Create(ctx, "key", store.Body{}), download(ctx, b), b.Delete(ctx, "key")} {
					if !errors.Is(err, errcode.StoreUnavailable) {
						t.Errorf("%s: %v", name, err)
					}
				}
				lost += time.Since(start)
				time.Sleep(20 * time.Second)
			}
			if lost != store.TurnPatience {
				t.Errorf("%s: lost %v", name, lost)
			}
			s.react.Store(reaction(up))
			time.Sleep(2 * pingPause)
			if err := b.Delete(ctx, "key"); err != nil {
				t.Errorf("%s, once it is back: %v", name, err)
			}
		})
	}
}

func TestAnOldOutageIsForgottenAndPatientCallsIgnoreIt(t *testing.T) {
	withServer(t, frozen, func(ctx context.Context, s *fakeServer, b *Backend) {
		_ = b.Delete(ctx, "key")
		start := time.Now()
		if _ = b.Delete(store.WithPatience(ctx, 0), "key"); time.Since(start) < 30*time.Second {
			t.Errorf("a patient call gave up after %v", time.Since(start))
		}
		time.Sleep(time.Hour)
		s.react.Store(reaction(up))
		if err := b.Delete(ctx, "key"); err != nil || s.requests.Load() > int64(2*pingFor/pingPause) {
			t.Errorf("%v after %d requests", err, s.requests.Load())
		}
	})
}

func TestPatienceCutsNothingThatIsAlive(t *testing.T) {
	var pings atomic.Int64
	for name, react := range map[string]reaction{
		"slow requests, and every other ping lost": func(ctx context.Context, method string) error {
			if method != "HEAD" {
				time.Sleep(5 * time.Second)
			} else if pings.Add(1)%2 == 1 {
				return frozen(ctx, method)
			}
			return nil
		},
		"a link too full for pings": func(ctx context.Context, method string) error {
			if method == "HEAD" {
				return frozen(ctx, method)
			}
			return nil
		},
	} {
		withServer(t, react, func(ctx context.Context, _ *fakeServer, b *Backend) {
			if err := errors.Join(b.Create(ctx, "key", store.BytesBody(make([]byte, 10))), download(ctx, b)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestPatienceEndsATransferThatFreezes(t *testing.T) {
	withServer(t, up, func(ctx context.Context, s *fakeServer, b *Backend) {
		start := time.Now()
		time.AfterFunc(4400*time.Millisecond, func() { s.react.Store(reaction(frozen)) }) // between a read and the next ping
		if err := download(ctx, b); !errors.Is(err, errcode.StoreUnavailable) || time.Since(start) != 4*time.Second+store.TurnPatience {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})
}

func TestAStoreThatAnswersIsNotTakenForDown(t *testing.T) {
	for want, refuse := range map[errcode.Code]reaction{
		errcode.StoreDenied:      replying(http.StatusForbidden, "InvalidAccessKeyId"),
		errcode.StoreUnavailable: replying(http.StatusServiceUnavailable, "SlowDownWrite"),
	} {
		withServer(t, func(ctx context.Context, method string) error {
			if method == "PUT" {
				return refuse(ctx, method)
			}
			return nil
		}, func(ctx context.Context, _ *fakeServer, b *Backend) {
			start := time.Now()
			if err := b.Create(ctx, "key", store.Body{}); !errors.Is(err, want) || time.Since(start) > store.TurnPatience {
				t.Errorf("%v after %v, want %s", err, time.Since(start), want)
			}
			if err := b.Delete(ctx, "key"); err != nil {
				t.Errorf("after %s: %v", want, err)
			}
		})
	}
}
