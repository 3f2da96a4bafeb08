package integration_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

// A service is the real command, and a bucket in a real MinIO for its replicas.
type service struct {
	t       testing.TB
	program string
	minio   *testserver.Server
	bucket  string
	env     []string
}

func newService(t testing.TB) service {
	s := service{t: t, program: testserver.Build(t, "cmd/pannier"), minio: testserver.MinIO(t)}
	s.bucket = s.minio.Bucket(t)
	s.env = append(s.minio.Env(), "PANNIER_STORE="+s.minio.URL("s3", s.bucket), "PANNIER_SECRET="+strings.Repeat("secret", 6),
		"PANNIER_TENANT=default", "PANNIER_JSON=", "GOMEMLIMIT=")
	return s
}

func (s service) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), s.env...)
	return cmd
}

func serviceOutput(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (s service) token(as string, args ...string) string {
	return serviceOutput(s.t, s.command(s.program, append([]string{"token", "--as", as}, args...)...))
}

// A serviceClient calls one replica. Its methods are safe outside the test's goroutine.
type serviceClient struct {
	ctx        context.Context
	url, token string
	http       *http.Client
}

// client returns a client of session "s" for an address that is free to listen on.
func (s service) client() serviceClient {
	c := serviceClient{ctx: s.t.Context(), url: "http://127.0.0.1:" + testserver.FreePorts(s.t, 1)[0], token: s.token("s")}
	c.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	s.t.Cleanup(c.http.CloseIdleConnections)
	return c
}

func (c serviceClient) address() string { return strings.TrimPrefix(c.url, "http://") }

func (c serviceClient) ready() error {
	_, err := c.do("GET /readyz", "", nil)
	return err
}

func (s service) replica(args ...string) (serviceClient, *testserver.Process) {
	c := s.client()
	return c, testserver.Start(s.t, s.command(s.program, append([]string{"serve", "--listen", c.address()}, args...)...), c.ready)
}

// do returns a problem as an error with its code.
func (c serviceClient) do(line, contentType string, body []byte) ([]byte, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(c.ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {contentType}, "Accept": {"*/*"}}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode == http.StatusOK {
		return data, err
	}
	var problem struct{ Code, Detail string }
	if json.Unmarshal(data, &problem) != nil || reply.StatusCode == http.StatusServiceUnavailable && reply.Header.Get("Retry-After") == "" {
		return nil, fmt.Errorf("%s: a malformed %d: %s", line, reply.StatusCode, data)
	}
	return nil, errcode.New(errcode.Code(problem.Code), "%s: %s", line, problem.Detail)
}

func serviceJSON[T any](data []byte, err error) (v T, _ error) {
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	return v, err
}

func serviceForm(files ...[]byte) (contentType string, body []byte) {
	var form bytes.Buffer
	w := multipart.NewWriter(&form)
	for _, data := range files {
		part, _ := w.CreateFormFile("file", "file")
		_, _ = part.Write(data) // a buffer takes anything
	}
	w.Close()
	return w.FormDataContentType(), form.Bytes()
}

func (c serviceClient) attach(data []byte) (attachment.Ref, error) {
	contentType, body := serviceForm(data)
	items, err := serviceJSON[[1]struct{ Ref attachment.Ref }](c.do("POST /v1/attachments", contentType, body))
	return items[0].Ref, err
}

func (c serviceClient) spill(text []byte) (spill.Locator, error) {
	ref, err := serviceJSON[spill.Ref](c.do("POST /v1/spills", "text/plain", text))
	return ref.Locator, err
}

func servicePath[Name attachment.ID | spill.Locator](name Name) string {
	if rest, ok := strings.CutPrefix(string(name), "spill://"); ok {
		return "/v1/spills/" + rest
	}
	return "/v1/attachments/" + string(name)
}

func (c serviceClient) holds(path string, want []byte) error {
	got, err := c.do("GET "+path, "", nil)
	if err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("%s has other bytes", path)
	}
	return err
}

// TestService shares one binary and one MinIO between its parts.
func TestService(t *testing.T) {
	shared := newService(t)
	for _, part := range []struct {
		name string
		run  func(*testing.T, service)
	}{
		{"the TypeScript MCP client", serviceMCP},
		{"a company's issuer", serviceIssuer},
		{"a browser", serviceBrowser},
		{"container", serviceContainer},
		{"load", serviceUnderLoad},
		{"the largest requests", serviceUnderLargestRequests},
		{"many values", serviceUnderManyValues},
		{"large conversions", serviceUnderLargeConversions},
		{"replicas", serviceReplicas},
		{"an outage", serviceOutage},
	} {
		t.Run(part.name, func(t *testing.T) {
			s := shared
			s.t = t
			part.run(t, s)
		})
	}
}

func serviceReplicas(t *testing.T, s service) {
	a, process := s.replica()
	b, _ := s.replica()
	image, log := testimage.PNG(50, 50, 77), testtext.Noise(3<<20, 77)
	ref, err := a.attach(image)
	must(t, err)
	loc, err := a.spill(log)
	must(t, err)
	process.Kill()
	must(t, b.holds(servicePath(ref.ID), image))
	must(t, b.holds(servicePath(loc), log))
	if serviceOutput(t, s.command(s.program, "open", string(ref.ID))) != strings.TrimSpace(string(image)) {
		t.Error("the command line reads other bytes")
	}

	lost := s.client()
	testserver.Start(t, s.command(s.program, "serve", "--listen", lost.address(), "--store", s.minio.URL("s3", "no-such-bucket")), func() error {
		_, err := lost.do("GET /healthz", "", nil)
		return err
	})
	wantCode(t, "readiness without a bucket", lost.ready(), errcode.StoreUnavailable)
	wantCode(t, "a read without a bucket", lost.holds(servicePath(loc), log), errcode.StoreMisconfigured)

	c, process := s.replica()
	running, err := os.FindProcess(process.Pid())
	must(t, err)
	text, upload := io.Pipe()
	request, err := http.NewRequest(http.MethodPost, c.url+"/v1/spills", text)
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}}
	go func() {
		// More than the sockets hold, so the replica has begun when the signal comes.
		_, _ = upload.Write(make([]byte, 32<<20))
		_ = running.Signal(syscall.SIGTERM)
		for c.ready() == nil {
			continue
		}
		upload.Close()
	}()
	reply, err := c.http.Do(request)
	must(t, err)
	defer reply.Body.Close()
	saved, err := serviceJSON[spill.Ref](io.ReadAll(reply.Body))
	must(t, err)
	must(t, b.holds(servicePath(saved.Locator), make([]byte, 32<<20)))
}
