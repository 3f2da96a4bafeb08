package integration_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

func serviceIssuer(t *testing.T, s service) {
	testserver.Slow(t, "it starts an OpenID Connect provider")
	node := testserver.Need(t, "node")
	if _, err := os.Stat("issuer/node_modules"); err != nil {
		testserver.Skip(t, "the provider is not installed; run `npm ci` in integration/issuer")
	}
	issuer := s.client()
	startIssuer := func(keyType string) *testserver.Process {
		_, port, _ := strings.Cut(issuer.address(), ":")
		return testserver.Start(t, exec.Command(node, "issuer/issuer.mjs", port, keyType), func() error {
			_, err := issuer.do("GET /jwks", "", nil)
			return err
		})
	}
	issued := func(c serviceClient, audience string) serviceClient {
		form := url.Values{"grant_type": {"client_credentials"}, "resource": {audience}}
		reply, err := issuer.http.PostForm("http://org_2NdX9aB:secret@"+issuer.address()+"/token", form)
		must(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		granted, err := serviceJSON[struct {
			Token string `json:"access_token"`
		}](body, err)
		if c.token = granted.Token; c.token == "" {
			t.Fatalf("the issuer said %s: %v", body, err)
		}
		return c
	}
	try := func(c serviceClient) error {
		_, err := c.do("GET /v1/limits", "", nil)
		return err
	}

	const audience = "urn:pannier"
	running, bucket := startIssuer("rsa"), s.minio.Bucket(t)
	_, err := s.minio.Client().PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	must(t, err)
	flags := []string{"--store", s.minio.URL("s3", bucket), "--jwks-url", issuer.url + "/jwks", "--audience", audience, "--tenant-claim", "org_id", "--issuer"}
	withSecret, _ := s.replica(append(flags, issuer.url)...)
	ofAnother, _ := s.replica(append(flags, "https://other.example")...)
	c := s.client()
	bare := s.command(s.program, slices.Concat([]string{"serve", "--listen", c.address()}, flags, []string{issuer.url})...)
	bare.Env = append(bare.Env, "PANNIER_SECRET=")
	testserver.Start(t, bare, c.ready)

	old := issued(c, audience)
	loc, err := old.spill([]byte("text"))
	must(t, err)
	tenant := pannier.Tenant("org_2NdX9aB")
	withSecret.token = s.token("issued", "--tenant", tenant)
	must(t, withSecret.holds(servicePath(loc), []byte("text")))
	must(t, issued(withSecret, audience).holds(servicePath(loc), []byte("text")))
	wantCode(t, "a secret's token where there is no secret", try(c), "UNAUTHORIZED")
	wantCode(t, "another audience", try(issued(c, "urn:other")), "UNAUTHORIZED")
	wantCode(t, "another issuer", try(issued(ofAnother, audience)), "UNAUTHORIZED")
	erased, err := serviceJSON[struct{ OldVersions string }](old.do("DELETE /v1/tenants/"+tenant, "", nil))
	if err != nil || erased.OldVersions != "remain" {
		t.Errorf("erasing in a versioned bucket gave %+v, %v", erased, err)
	}

	running.Kill()
	must(t, try(old))
	startIssuer("ec")
	rotated := issued(c, audience)
	var all sync.WaitGroup
	for range 50 {
		all.Go(func() {
			if err := try(rotated); err != nil {
				t.Error("after a rotation:", err)
			}
		})
	}
	all.Wait()
	wantCode(t, "a withdrawn key", try(old), "UNAUTHORIZED")
}

// browserPage shows each link in an <img>, then fetches from two replicas, and
// posts what it saw to its own server.
const browserPage = `<!doctype html><img src=%q><img src=%q><img src=%q><script>
onload = async () => {
  const sizes = [...document.images].map((img) => img.naturalWidth + "x" + img.naturalHeight);
  const status = (url) => fetch(url + "/v1/limits", { headers: { authorization: "Bearer " + %q } }).then((r) => r.status, () => "blocked");
  await fetch("/seen", { method: "POST", body: [...sizes, await status(%q), await status(%q)].join(" ") });
};
</script>`

func serviceBrowser(t *testing.T, s service) {
	testserver.Slow(t, "it starts Chromium")
	chromium := testserver.Need(t, "chromium")
	site := httptest.NewUnstartedServer(nil)
	closed, _ := s.replica()
	open, _ := s.replica("--cors-origin", "http://"+site.Listener.Addr().String())

	photo, err := open.attach(testimage.Sideways(testimage.JPEG(400, 200, 1)))
	must(t, err)
	link := func(maxSide int) string {
		signed, err := serviceJSON[struct{ Path string }](open.do("POST /v1/links", "", fmt.Appendf(nil, `{"id":%q,"maxSide":%d}`, photo.ID, maxSide)))
		must(t, err)
		return closed.url + signed.Path
	}
	page := fmt.Appendf(nil, browserPage, link(0), link(100), closed.url+servicePath(photo.ID), open.token, open.url, closed.url)
	seen := make(chan []byte, 1)
	site.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			seen <- body
		}
		http.ServeContent(w, r, "page.html", time.Time{}, bytes.NewReader(page))
	})
	site.Start()
	defer site.Close()

	// No name resolves, so the browser can reach only loopback.
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	profile, err := os.MkdirTemp("", "chromium-") // not t.TempDir: its helper processes may outlive it briefly
	must(t, err)
	defer os.RemoveAll(profile)
	browser := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+profile, "--remote-debugging-port=0", site.URL)
	browser.Cancel = func() error { return browser.Process.Signal(os.Interrupt) }
	browser.WaitDelay = 10 * time.Second
	defer browser.Wait() //nolint:errcheck // it ends by a signal
	defer stop()
	must(t, browser.Start())
	select {
	case got := <-seen:
		if want := "200x400 50x100 0x0 200 blocked"; string(got) != want {
			t.Errorf("the page saw %q, want %q", got, want)
		}
	case <-ctx.Done():
		t.Error("the page reported nothing")
	}
}
