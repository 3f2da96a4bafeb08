package main

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/spill"
)

const testSecret = "0123456789abcdef0123456789abcdef"

func newServiceShell(t *testing.T) shell {
	t.Setenv("PANNIER_SECRET", testSecret+"\n")
	t.Setenv("PANNIER_SECRET_PREVIOUS", "")
	t.Setenv("PANNIER_LISTEN", "127.0.0.1:0")
	return newShell(t)
}

// serve runs the service until the test ends, and returns the URL that it logged.
func (s shell) serve(args ...string) string {
	ctx, stop := context.WithCancel(context.Background())
	log, stderr := io.Pipe()
	var stdout strings.Builder
	status := make(chan int, 1)
	go func() {
		defer stderr.Close()
		status <- run(ctx, append([]string{"serve", "--json"}, args...), nil, &stdout, stderr)
	}()
	s.t.Cleanup(func() {
		if stop(); <-status != 0 || stdout.Len() > 0 {
			s.t.Errorf("serve did not end cleanly; its stdout is %q", &stdout)
		}
	})
	line, _ := bufio.NewReader(log).ReadBytes('\n')
	go func() { _, _ = io.Copy(io.Discard, log) }()
	var listening struct{ URL string }
	if json.Unmarshal(line, &listening) != nil {
		s.t.Fatalf("serve logged %s", line)
	}
	return listening.URL
}

func (s shell) post(client *http.Client, url, bearer, body string) string {
	s.t.Helper()
	defer client.CloseIdleConnections()
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(bearer))
	reply, err := client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return string(text)
}

func TestServeRepliesAsTheCommandsPrint(t *testing.T) {
	sh := newServiceShell(t)
	old := sh.ok("", "token", "--as", "s")
	t.Setenv("PANNIER_SECRET_PREVIOUS", testSecret)
	t.Setenv("PANNIER_SECRET", strings.ToUpper(testSecret))
	url := sh.serve()

	image := testimage.PNG(20, 10, 1)
	sh.file("a<b>.png", image)
	upload, _ := json.Marshal(map[string][]map[string]any{"attachments": {{"name": "a<b>.png", "base64": image}}})
	if got, want := sh.post(&http.Client{}, url+"/v1/attachments", old, string(upload)), sh.ok("", "attach", "--json", "a<b>.png"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	text := strings.Repeat("<a> line\n", 10_000)
	if got, want := sh.post(&http.Client{}, url+"/v1/spills", sh.ok("", "token", "--as", "s"), text), sh.ok(text, "spill", "--json", "--ns", "s"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestServeMasksSecretsBeforeSavingOnlyIfAsked(t *testing.T) {
	for _, redact := range []string{"--redact=false", "--redact=true"} {
		sh := newServiceShell(t)
		url, bearer := sh.serve(redact), sh.ok("", "token", "--as", "s")
		text := "DB_PASSWORD=hunter2hunter2\n" + strings.Repeat("line\n", 20_000)
		result, _ := json.Marshal(map[string]string{"role": "tool", "tool_call_id": "t", "content": text + "more"})
		for route, body := range map[string]string{"/v1/spills": text, "/v1/stow": string(result)} {
			reply := sh.post(&http.Client{}, url+route, bearer, body)
			stored := sh.ok("", "cat", string(spill.FindLocators(reply)[0]))
			if strings.Contains(reply, "hunter2") || strings.Contains(stored, "hunter2") != (redact == "--redact=false") {
				t.Errorf("with %s, %s stored %.40q and replied %.600s", redact, route, stored, reply)
			}
		}
	}
}

// selfSigned returns a certificate for loopback, its key, and a client that trusts only it.
func selfSigned(t *testing.T) (certPEM, keyPEM []byte, client *http.Client) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	certPEM, keyPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return certPEM, keyPEM, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func TestServeSpeaksTLSAndFollowsItsFiles(t *testing.T) {
	sh := newServiceShell(t)
	oldCert, oldKey, trustsOld := selfSigned(t)
	newCert, newKey, trustsNew := selfSigned(t)
	sh.file("cert.pem", oldCert)
	sh.file("key.pem", oldKey)
	url := sh.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	call := func(client *http.Client) {
		if got := sh.post(client, url+"/v1/spills", sh.ok("", "token", "--as", "s"), "text"); !strings.HasPrefix(url, "https://") || !strings.Contains(got, "spill://s/") {
			t.Errorf("%s gave %s", url, got)
		}
	}
	call(trustsOld)
	sh.file("cert.pem", newCert) // the pair does not match until the key is written too
	call(trustsOld)
	sh.file("key.pem", newKey)
	call(trustsNew)
}

func TestAPrivateServicePrintsItsAddressAndEndsWithItsInput(t *testing.T) {
	sh := newServiceShell(t)
	t.Setenv("PANNIER_LISTEN", "not an address")
	stdin, parent := io.Pipe()
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- run(t.Context(), []string{"serve", "--private"}, stdin, stdout, io.Discard)
	}()
	var address struct{ URL string }
	if err := json.NewDecoder(printed).Decode(&address); err != nil {
		t.Fatal(err)
	}
	if got := sh.post(&http.Client{}, address.URL+"/v1/spills", sh.ok("", "token", "--as", "s"), "text"); !strings.Contains(got, "spill://s/") {
		t.Error("got", got)
	}
	if parent.Close(); <-status != 0 {
		t.Error("it did not end cleanly")
	}
}

func TestTheQuietTimeoutBoundsASilentSpill(t *testing.T) {
	sh := newServiceShell(t)
	silence, _ := io.Pipe()
	defer silence.Close()
	request, _ := http.NewRequest(http.MethodPost, sh.serve("--quiet-timeout", "100ms")+"/v1/spills", silence)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(sh.ok("", "token", "--as", "s")))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	if reply.Body.Close(); reply.StatusCode != http.StatusRequestTimeout {
		t.Error("got", reply.Status)
	}
}

func TestTheKubernetesManifestGivesServeTimeToShutDown(t *testing.T) {
	file, err := os.Open("../../deploy/kubernetes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var object struct {
		Kind string
		Spec struct {
			Template struct {
				Spec struct {
					Grace      int `yaml:"terminationGracePeriodSeconds"`
					Containers []struct{ Args []string }
				}
			}
		}
	}
	for d := yaml.NewDecoder(file); object.Kind != "Deployment"; {
		if err := d.Decode(&object); err != nil {
			t.Fatal(err)
		}
	}
	pod := object.Spec.Template.Spec
	serve, args, _ := new(app).rootCommand().Find(pod.Containers[0].Args)
	if err := serve.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	delay, _ := serve.Flags().GetDuration("shutdown-delay")
	grace, _ := serve.Flags().GetDuration("shutdown-timeout")
	if delay == 0 || int((delay+grace).Seconds()) >= pod.Grace {
		t.Errorf("serve takes %v and %v, and is killed after %d s", delay, grace, pod.Grace)
	}
}

func TestUsageCountsTheTenantOfAnyID(t *testing.T) {
	sh := newShell(t)
	tenant := strings.TrimSpace(sh.ok("", "tenant", "org_2NdX9aB"))
	sh.ok("text", "spill", "--ns", "s", "--tenant", tenant)
	var usage pannier.Usage
	if err := json.Unmarshal([]byte(sh.ok("", "usage", "--json", "--tenant", tenant)), &usage); err != nil || usage.Objects != 1 || usage.Spills != usage.Tally {
		t.Errorf("got %+v, %v", usage, err)
	}
	if got := sh.ok("", "usage"); tenant != pannier.Tenant("org_2NdX9aB") || strings.Count(got, "0 objects") != 3 {
		t.Errorf("the tenant is %s, and the default tenant has\n%s", tenant, got)
	}
}

func TestServeListensOnLoopbackByDefault(t *testing.T) {
	t.Setenv("PANNIER_LISTEN", "")
	if got := new(app).serveCommand().Flag("listen").Value.String(); !strings.HasPrefix(got, "127.0.0.1:") {
		t.Errorf("the default address is %s", got)
	}
}

func TestServiceCommandsRefuseBadSettings(t *testing.T) {
	sh := newServiceShell(t)
	for _, c := range []struct {
		secret, args string
		status       int
		cause        string
	}{
		{"", "serve", 1, "PANNIER_SECRET"},
		{testSecret[1:], "serve", 1, "32 bytes"},
		{testSecret[1:], "token --as s", 1, "32 bytes"},
		{testSecret, "serve --listen=", 2, "--listen"},
		{testSecret, "serve --listen 127.0.0.1:99999", 1, "--listen"},
		{testSecret, "serve --tls-cert a.pem", 2, "tls-key"},
		{testSecret, "serve --tls-cert= --tls-key=", 1, "PEM"},
		{testSecret, "serve --tls-cert a.pem --tls-key b.pem", 1, "PEM"},
		{testSecret, "serve --max-batch-bytes 268435456", 1, "--memory-mib"},
		{testSecret, "serve --stall-timeout -1s", 1, "negative"},
		{testSecret, "serve --cors-origin *", 1, "wildcard"},
		{"", "serve --jwks-url https://127.0.0.1:1/keys", 2, "audience"},
		{testSecret, "serve --jwks-url= --issuer= --audience=", 1, "--jwks-url"},
		{testSecret, "serve --tenant-claim sub", 1, "--jwks-url"},
		{"", "serve --jwks-url ftp://127.0.0.1/keys --issuer i --audience a", 1, "https"},
		{testSecret, "token --as s --subject " + strings.Repeat("x", 12_000), 2, "room for"},
		{"", "tenant", 2, "arg"},
		{testSecret, "token", 2, `"as"`},
		{testSecret, "token --as=", 2, "--as"},
		{testSecret, "serve --public-url app.example", 1, "--public-url"},
		{testSecret, "token --as s --rights admin", 2, "read, write, erase"},
		{testSecret, "token --as s --ttl 0", 2, "--ttl"},
		{testSecret, "token --as s --tenant=", 2, "tenant"},
		{"", "mcp --as=", 2, "--as"},
	} {
		t.Setenv("PANNIER_SECRET", c.secret)
		if stdout, stderr, status := sh.run("", strings.Fields(c.args)...); status != c.status || stdout != "" || !strings.Contains(stderr, c.cause) {
			t.Errorf("%s: status %d, %q, %q", c.args, status, stdout, stderr)
		}
	}
}

func TestTokenPrintsOnlyTheToken(t *testing.T) {
	sh := newServiceShell(t)
	keys, _ := token.NewKeys(testSecret, "")
	mint := func(args ...string) token.Grant {
		grant, err := keys.Verify(strings.TrimSuffix(sh.ok("", append([]string{"token"}, args...)...), "\n"))
		if err != nil {
			t.Fatal(err)
		}
		return grant
	}
	if g := mint("--as", "s"); g.Tenant != "default" || !slices.Equal(g.Rights, []token.Right{token.Read, token.Write}) || time.Until(g.Expires).Round(time.Hour) != time.Hour {
		t.Errorf("by default, got %+v", g)
	}
	if g := mint("--as", "thread:1", "--tenant", "Org 1"); g.Tenant != pannier.Tenant("Org 1") || g.Scope.Session() != spill.Namespace("thread:1") {
		t.Errorf("for a client's ids, got %+v", g)
	}
	g := mint("--as", "child,parent", "--tenant", "acme", "--rights", "erase", "--ttl", "5h")
	if g.Tenant != "acme" || g.Scope.Session() != "child" || !slices.Equal(g.Scope.Ancestors(), []string{"parent"}) ||
		!slices.Equal(g.Rights, []token.Right{token.Erase}) || time.Until(g.Expires).Round(time.Hour) != 5*time.Hour {
		t.Errorf("got %+v", g)
	}
}

func TestMCPAnswersAllThatWasPipedInAndPrintsNothingElse(t *testing.T) {
	sh := newShell(t)
	locator := sh.spill("the needle\n")
	t.Setenv("PANNIER_NS", "s")
	stdout := sh.ok(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read_spill","arguments":{"locator":"`+locator+`"}}}
`, "mcp")
	lines := slices.Collect(strings.Lines(stdout))
	if len(lines) != 2 || !json.Valid([]byte(lines[0])) || !json.Valid([]byte(lines[1])) || !strings.Contains(lines[1], "the needle") {
		t.Errorf("got %q", stdout)
	}
}
