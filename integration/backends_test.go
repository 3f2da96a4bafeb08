package integration_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/storetest"
)

// runSuite runs the suite through both backends, each test under a prefix of its own.
func runSuite(t *testing.T, s *testserver.Server, suite storetest.Suite) {
	s.Setenv(t)
	bucket, n := s.Bucket(t), 0
	for _, scheme := range schemes {
		suite.New = func(t *testing.T) store.Backend {
			n++
			return openURL(t, s.URL(scheme, fmt.Sprintf("%s/stores/%d", bucket, n)))
		}
		t.Run(scheme, suite.Run)
	}
}

// serverTests run on each kind of server, beside the suite.
func serverTests(t *testing.T, s *testserver.Server) {
	t.Run("EachBackendReadsTheOther", func(t *testing.T) { eachBackendReadsTheOther(t, s) })
	t.Run("LongListing", func(t *testing.T) { longListing(t, s) })
	t.Run("ChecksumsAreEnforced", func(t *testing.T) { checksumsAreEnforced(t, s) })
	t.Run("MissingBucketIsMisconfigured", func(t *testing.T) {
		for _, scheme := range schemes {
			hostCallsFail(t, openURL(t, s.URL(scheme, "no-such-bucket")), errcode.StoreMisconfigured)
		}
	})
	t.Run("WrongCredentialsAreDenied", func(t *testing.T) {
		bucket := s.Bucket(t)
		for _, variable := range []string{"AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"} {
			t.Setenv(variable, "not-the-right-one")
			for _, scheme := range schemes {
				hostCallsFail(t, openURL(t, s.URL(scheme, bucket)), errcode.StoreDenied)
			}
		}
	})
}

func TestMinIO(t *testing.T) {
	s := startMinIO(t)
	runSuite(t, s, storetest.Suite{})
	serverTests(t, s)
	t.Run("MainJob", func(t *testing.T) { mainJob(t, s) })
	t.Run("KMS", func(t *testing.T) {
		bucket := s.Bucket(t)
		for _, key := range schemes {
			b := openURL(t, s.URL(key, bucket)+"&kms-key="+testserver.KMSKey)
			must(t, b.Create(t.Context(), key, store.BytesBody([]byte("x"))))
			head, err := s.Client().HeadObject(t.Context(), &awss3.HeadObjectInput{Bucket: &bucket, Key: &key})
			must(t, err)
			if head.ServerSideEncryption != "aws:kms" || !strings.HasSuffix(*head.SSEKMSKeyId, testserver.KMSKey) {
				t.Errorf("%s: encrypted with %q", key, head.ServerSideEncryption)
			}
		}
	})
}

func TestSeaweedFS(t *testing.T) {
	s := testserver.SeaweedFS(t)
	runSuite(t, s, storetest.Suite{Racers: 3}) // it takes up to a minute over 32
	serverTests(t, s)
}

func TestGarage(t *testing.T) {
	s := testserver.Garage(t)
	runSuite(t, s, storetest.Suite{Overwrites: true})
	serverTests(t, s)
}

func TestMinIOOverTLS(t *testing.T) {
	testserver.Slow(t, "it runs the whole suite again")
	s := testserver.MinIOWithTLS(t)
	runSuite(t, s, storetest.Suite{})

	// The SDK turns to trailers only over TLS, and MinIO accepts them, so look.
	t.Run("NoChunkedUploads", func(t *testing.T) {
		var puts atomic.Int32
		front := httptest.NewTLSServer(intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
			puts.Add(1)
			if r.Header.Get("Content-Encoding") != "" || r.Header.Get("X-Amz-Trailer") != "" || r.ContentLength != 3<<20 ||
				len(r.Header.Get("X-Amz-Content-Sha256")) != 64 || r.Header.Get("Content-Md5") == "" || r.Header.Get("If-None-Match") != "*" {
				t.Errorf("headers: %v", r.Header)
			}
			return false
		}))
		defer front.Close()
		for _, scheme := range schemes {
			b := openURL(t, testserver.At(t, front.URL).URL(scheme, s.Bucket(t)))
			must(t, b.Create(t.Context(), "a", store.BytesBody(make([]byte, 3<<20))))
		}
		if puts.Load() != 2 {
			t.Errorf("%d requests, want 2", puts.Load())
		}
	})
	t.Run("UntrustedCertificate", func(t *testing.T) {
		t.Setenv("AWS_CA_BUNDLE", "")
		for _, scheme := range schemes {
			hostCallsFail(t, openURL(t, s.URL(scheme, "any-bucket")), errcode.StoreMisconfigured)
		}
	})
}

// intercept returns a proxy to s. Requests that handle does not answer are passed on.
func intercept(t testing.TB, s *testserver.Server, handle func(http.ResponseWriter, *http.Request) (answered bool)) http.Handler {
	forward := forwardTo(t, s)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handle(w, r) {
			forward.ServeHTTP(w, r)
		}
	})
}

func forwardTo(t testing.TB, s *testserver.Server) http.Handler {
	target, err := url.Parse(s.Endpoint)
	must(t, err)
	return &httputil.ReverseProxy{
		Transport: s.Transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusBadGateway)
		},
	}
}

func readObject(t *testing.T, b store.Backend, key string) ([]byte, error) {
	r, _, err := b.Get(t.Context(), key, store.Range{})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func eachBackendReadsTheOther(t *testing.T, s *testserver.Server) {
	path := s.Bucket(t) + "/a%20prefix/with+ünïcode"
	for i, scheme := range schemes {
		want := testtext.Noise(3<<20, byte(i))
		must(t, openURL(t, s.URL(scheme, path)).Create(t.Context(), scheme, store.BytesBody(want)))
		other := openURL(t, s.URL(schemes[1-i], path+"/"))
		if got, err := readObject(t, other, scheme); err != nil || !bytes.Equal(got, want) {
			t.Errorf("written by %s: got %d bytes and %v", scheme, len(got), err)
		}
		if n := countKeys(t, other); n != i+1 {
			t.Errorf("written by %s: %d keys listed, want %d", scheme, n, i+1)
		}
	}
}

func countKeys(t *testing.T, b store.Backend) int {
	seen := make(map[string]bool)
	for info, err := range b.List(t.Context(), "") {
		must(t, err)
		if seen[info.Key] {
			t.Fatalf("%s is listed twice", info.Key)
		}
		seen[info.Key] = true
	}
	return len(seen)
}

func longListing(t *testing.T, s *testserver.Server) {
	testserver.Slow(t, "it writes over a thousand objects")
	const n = 1100 // over one page
	bucket := s.Bucket(t)
	b := s.Backend(t, bucket)
	var g errgroup.Group
	g.SetLimit(8)
	for i := range n {
		// Names whose byte order is not the order of a walk through folders.
		key := fmt.Sprintf("t%s/%d/%d%s", []string{"", "-a", "_b"}[i%3], i%7, i/42, []string{"", ".1"}[i/21%2])
		g.Go(func() error { return b.Create(t.Context(), key, store.Body{}) })
	}
	must(t, g.Wait())
	for _, scheme := range schemes {
		if got := countKeys(t, openURL(t, s.URL(scheme, bucket))); got != n {
			t.Errorf("%s lists %d of %d", scheme, got, n)
		}
	}
}

func checksumsAreEnforced(t *testing.T, s *testserver.Server) {
	for _, scheme := range schemes {
		var puts atomic.Int32
		front := httptest.NewServer(intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPut && puts.Add(1) == 1 {
				_, _ = io.Copy(io.Discard, r.Body)
				r.Body = io.NopCloser(strings.NewReader("damaged"))
			}
			return false
		}))
		defer front.Close()
		b := openURL(t, testserver.At(t, front.URL).URL(scheme, s.Bucket(t)))
		must(t, b.Create(t.Context(), "a", store.BytesBody([]byte("as sent"))))
		if got, err := readObject(t, b, "a"); string(got) != "as sent" {
			t.Errorf("%s: got %q and %v", scheme, got, err)
		}
	}
}

func wantCode(t *testing.T, what string, err error, want errcode.Code) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %s", what, err, want)
	}
}
