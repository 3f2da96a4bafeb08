package integration_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/minio"
	"github.com/pannier/pannier/store/s3"
	"github.com/pannier/pannier/store/storetest"
)

// hostCallsFail checks that every call a host makes fails with one code, and
// with a message that is safe to pass on.
func hostCallsFail(t *testing.T, b store.Backend, want errcode.Code) {
	t.Helper()
	ctx := t.Context()
	p, err := pannier.New(b, pannier.Options{})
	must(t, err)
	scope, err := spill.NewScope("s")
	must(t, err)
	digits := strings.Repeat("a", 64)
	var wg sync.WaitGroup
	for name, call := range map[string]func() error{
		"Admit": func() error {
			_, err := p.Attachments().Admit(ctx, []admission.Input{{Data: testimage.PNG(8, 8, 1)}})
			return err
		},
		"Open": func() error { _, err := p.Attachments().OpenID(ctx, attachment.ID("sha256:"+digits)); return err },
		"Save": func() error { _, err := p.Spills().Save(ctx, "s", strings.NewReader("x")); return err },
		"Read": func() error { _, err := p.Spills().Read(ctx, scope, spill.Locator("spill://s/"+digits)); return err },
		"Keep": func() error { return p.Spills().Keep(ctx, scope, spill.Locator("spill://s/"+digits)) },
		"Stat": func() error { _, err := b.Stat(ctx, "a"); return err },
		"List": func() error {
			for _, err := range b.List(ctx, "v1/") {
				return err
			}
			return nil
		},
	} {
		wg.Go(func() {
			err := call()
			wantCode(t, name, err, want)
			if e, ok := errors.AsType[*errcode.Error](err); ok && (strings.Contains(e.Message, "127.0.0.1") || strings.Contains(e.Message, "-bucket")) {
				t.Errorf("%s: the message says where the store is: %s", name, e.Message)
			}
		})
	}
	wg.Wait()
}

func TestStoppedServerIsUnavailable(t *testing.T) {
	testserver.Slow(t, "it waits through every retry")
	s := testserver.MinIO(t)
	s.Setenv(t)
	bucket := s.Bucket(t)
	s.Kill()
	for _, scheme := range schemes {
		hostCallsFail(t, openURL(t, s.URL(scheme, bucket)), errcode.StoreUnavailable)
	}
}

func TestImpatientCallsFailQuicklyUntilTheServerIsBack(t *testing.T) {
	testserver.Slow(t, "it restarts MinIO")
	s := testserver.MinIO(t)
	s.Setenv(t)
	bucket, ctx := s.Bucket(t), store.WithPatience(t.Context(), store.TurnPatience)
	silent := front(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { staySilent(r) }))
	s.Kill()
	var stopped []store.Backend
	for _, scheme := range schemes {
		stopped = append(stopped, openURL(t, s.URL(scheme, bucket)))
		for _, b := range []store.Backend{stopped[len(stopped)-1], openURL(t, silent.URL(scheme, bucket))} {
			// The deadline ends a call that goes through its usual attempts, with another error.
			limited, cancel := context.WithTimeout(ctx, 20*time.Second)
			defer cancel()
			for range 20 {
				wantCode(t, scheme, b.Create(limited, "a", store.BytesBody(make([]byte, 1<<20))), errcode.StoreUnavailable)
			}
		}
	}
	s.Restart()
	for _, b := range stopped {
		for deadline := time.Now().Add(time.Minute); b.Delete(ctx, "a") != nil; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the server is back, but calls still fail")
			}
		}
	}
}

func TestMissingCredentialsAreDenied(t *testing.T) {
	s := testserver.MinIO(t)
	s.Setenv(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	for _, scheme := range schemes {
		hostCallsFail(t, openURL(t, s.URL(scheme, s.Bucket(t))), errcode.StoreDenied)
	}
}

func TestOtherWebServersAreMisconfigured(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, "<html><body>Welcome</body></html>")
		}))
		defer web.Close()
		s := testserver.At(t, web.URL)
		s.Setenv(t)
		for _, scheme := range schemes {
			t.Run(fmt.Sprint(scheme, status), func(t *testing.T) {
				b := openURL(t, s.URL(scheme, "any-bucket"))
				hostCallsFail(t, b, errcode.StoreMisconfigured)
				wantCode(t, "Create", b.Create(t.Context(), "a", store.Body{}), errcode.StoreMisconfigured)
			})
		}
	}
}

// withShortStall returns both backends with a short stall timeout, behind a handler.
func withShortStall(t *testing.T, bucket string, handler http.Handler) map[string]store.Backend {
	front := httptest.NewServer(handler)
	t.Cleanup(front.Close)
	const stall = 3 * time.Second
	viaSDK, err := s3.New(t.Context(), s3.Config{Bucket: bucket, Prefix: "s3", Endpoint: front.URL, StallTimeout: stall})
	must(t, err)
	viaMinIO, err := minio.New(minio.Config{Bucket: bucket, Prefix: "minio", Endpoint: front.URL, StallTimeout: stall})
	must(t, err)
	return map[string]store.Backend{"s3": viaSDK, "minio": viaMinIO}
}

func staySilent(r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestSilentServerIsUnavailable(t *testing.T) {
	testserver.Slow(t, "it waits for stalls")
	testserver.At(t, "").Setenv(t)
	for _, b := range withShortStall(t, "any-bucket", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { staySilent(r) })) {
		hostCallsFail(t, b, errcode.StoreUnavailable)
		wantCode(t, "Create", b.Create(t.Context(), "a", store.BytesBody([]byte("x"))), errcode.StoreUnavailable)
	}
}

func replyError(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestOneFailureOfEachKindIsRetried(t *testing.T) {
	s := testserver.MinIO(t)
	s.Setenv(t)
	forward := forwardTo(t, s)
	refuse := func(status int, code string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { replyError(w, status, code) }
	}
	// partly passes a request on, and sends half the reply.
	partly := func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		if reply.Body.Len() == 0 {
			return
		}
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.Header().Set("Content-Length", fmt.Sprint(reply.Body.Len()))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
	}
	for name, fault := range map[string]http.HandlerFunc{
		"409":   refuse(http.StatusConflict, "ConditionalRequestConflict"),
		"429":   refuse(http.StatusTooManyRequests, "TooManyRequests"),
		"500":   refuse(http.StatusInternalServerError, "InternalError"),
		"503":   refuse(http.StatusServiceUnavailable, "SlowDown"),
		"reset": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut or lost reply": func(w http.ResponseWriter, r *http.Request) {
			partly(w, r)
			panic(http.ErrAbortHandler)
		},
		"stall in the reply": func(w http.ResponseWriter, r *http.Request) {
			partly(w, r)
			staySilent(r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "stall") {
				testserver.Slow(t, "it waits for stalls")
			}
			var armed atomic.Bool
			backends := withShortStall(t, s.Bucket(t), intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
				strike := armed.Swap(false)
				if strike {
					fault(w, r)
				}
				return strike
			}))
			want := testtext.Noise(600_000, 1)
			for scheme, b := range backends {
				armed.Store(true)
				if err := b.Create(t.Context(), "a", store.BytesBody(want)); err != nil && !errors.Is(err, store.ErrExists) {
					t.Errorf("%s: Create: %v", scheme, err)
				}
				armed.Store(true)
				if got, err := readObject(t, b, "a"); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%s: Get: %d bytes and %v", scheme, len(got), err)
				}
				armed.Store(true)
				if n := countKeys(t, b); n != 1 {
					t.Errorf("%s: List: %d keys", scheme, n)
				}
				armed.Store(true)
				must(t, b.Delete(t.Context(), "a"))
				armed.Store(true)
				if _, err := readObject(t, b, "a"); !errors.Is(err, store.ErrNotFound) {
					t.Errorf("%s: after Delete: %v", scheme, err)
				}
			}
		})
	}
}

// without returns a proxy that drops a header, and signs the request again.
func without(t *testing.T, s *testserver.Server, header string) http.Handler {
	return intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
		for _, name := range []string{header, "Authorization", "Accept-Encoding", "Expect"} {
			r.Header.Del(name)
		}
		creds := aws.Credentials{AccessKeyID: testserver.AccessKey, SecretAccessKey: testserver.SecretKey}
		if err := v4.NewSigner().SignHTTP(r.Context(), creds, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", "us-east-1", time.Now()); err != nil {
			t.Error(err)
		}
		return false
	})
}

func TestServersThatLackAFeature(t *testing.T) {
	testserver.Slow(t, "it runs the whole suite eight times")
	s := testserver.MinIO(t)
	reject := func(status int) http.Handler {
		return intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
			conditional := r.Header.Get("If-None-Match") != ""
			if conditional {
				replyError(w, status, "NotImplemented")
			}
			return conditional
		})
	}
	for name, handler := range map[string]http.Handler{
		"condition ignored":      without(t, s, "If-None-Match"),
		"condition rejected 400": reject(http.StatusBadRequest),
		"condition rejected 501": reject(http.StatusNotImplemented),
		"ranges ignored":         without(t, s, "Range"),
	} {
		t.Run(name, func(t *testing.T) {
			front := httptest.NewServer(handler)
			defer front.Close()
			runSuite(t, testserver.At(t, front.URL), storetest.Suite{Overwrites: strings.HasPrefix(name, "condition"), Racers: 4})
		})
	}
}
