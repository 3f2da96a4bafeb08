package history

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/spill"
)

// TransportOptions set up [Store.Transport].
type TransportOptions struct {
	// URL is the model's endpoint, such as "https://api.anthropic.com/v1/messages".
	// Only POSTs of JSON to that scheme and host, at or under that path, are restored.
	URL string

	// Profile is as in [RestoreOptions]. It must not change afterwards.
	Profile *Profile

	// Scope returns a request's [RestoreOptions.Scope], given its context. It may be nil.
	Scope func(context.Context) spill.Scope

	// Report, if it is set, is given the changes to each request that has any.
	Report func(context.Context, []Change)
}

// Transport returns a round tripper that restores requests to one endpoint on
// their way to next, or to [http.DefaultTransport] if that is nil. With it, an
// SDK's own client can send a history that holds references. Other requests,
// and their responses, pass through untouched.
//
// If Anthropic refuses a request because something before its thinking has changed, the
// transport asks it to drop that thinking, sends the request again, and reports [Recovered].
//
// It cannot change a body that is compressed, or signed as AWS signs them. Such
// a request fails with STORE_MISCONFIGURED; call [Store.Restore] before the SDK
// is given the history. Do the same for an SDK whose types hold media as bytes,
// and so cannot hold a reference.
func (s *Store) Transport(next http.RoundTripper, o TransportOptions) (http.RoundTripper, error) {
	endpoint, err := url.Parse(o.URL)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errcode.New(errcode.StoreMisconfigured, "the transport needs the URL of the model's endpoint, with its scheme and host")
	}
	if o.Profile != nil {
		if err := o.Profile.validate(); err != nil {
			return nil, err
		}
	}
	if next == nil {
		next = http.DefaultTransport
	}
	recovering := cache.New(cache.Config[struct{}]{MaxBytes: 8 << 20, MaxAge: 24 * time.Hour, WhileUsed: true, Now: time.Now})
	return &transport{s, next, addressOf(endpoint), o, recovering}, nil
}

type transport struct {
	store    *Store
	next     http.RoundTripper
	endpoint string // as [addressOf] writes it
	TransportOptions

	// recovering holds the conversations whose thinking was refused, as happens if a new
	// build converts an image to other bytes, or the host rewords a tool. Their later
	// requests would be refused too, so those are mended before they are sent.
	recovering *cache.Cache[struct{}]
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !t.handles(r) {
		return t.next.RoundTrip(r)
	}
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	in, err := parse(body)
	if err != nil {
		return nil, err
	}
	conversation := conversationOf(in)
	if _, known := t.recovering.Lookup(conversation); !known {
		reply, err := t.send(r, in, nil)
		if err != nil || conversation == "" || !refusesThinking(reply) {
			return reply, err
		}
		reply.Body.Close()
		t.recovering.Put(conversation, struct{}{})
	}
	edits, detail := dialect.DropThinking(in.documents[0])
	if in, err = parse(in.index.Apply(edits).Bytes()); err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Set("Anthropic-Beta", strings.Join(append(r.Header.Values("Anthropic-Beta"), dialect.BindingBeta), ","))
	return t.send(r, in, []Change{{Action: Recovered, Reasons: []Reason{ReasonThinking}, Detail: detail}})
}

// conversationOf names a request's conversation by its first thinking. It returns "" if
// the request has no thinking that the transport should recover from.
func conversationOf(in *input) string {
	if len(in.documents) == 1 {
		if thinking := dialect.BoundThinking(in.documents[0]); thinking != nil {
			return fmt.Sprintf("%x", sha256.Sum256(thinking[0].Raw()))
		}
	}
	return ""
}

// refusesThinking reports whether a reply refuses earlier thinking. The reply can still be read.
func refusesThinking(reply *http.Response) bool {
	if reply.StatusCode != http.StatusBadRequest {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // the caller meets any error again
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), reply.Body), reply.Body}
	return bytes.Contains(start, []byte(dialect.BindingRefusal))
}

// send restores a request's body and passes the request on. It reports the restore's
// changes after the given ones.
func (t *transport) send(r *http.Request, in *input, changes []Change) (*http.Response, error) {
	o := RestoreOptions{Profile: t.Profile}
	if t.Scope != nil {
		o.Scope = t.Scope(r.Context())
	}
	doc, err := t.store.restore(r.Context(), in, o)
	if err != nil {
		return nil, err
	}
	if t.Report != nil && len(changes)+len(doc.changes) > 0 {
		t.Report(r.Context(), append(changes, doc.Report()...))
	}
	// A round tripper must leave its caller's request alone.
	r = r.Clone(r.Context())
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(doc.Reader()), nil }
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(doc.Reader()), doc.Size(), nil
	r.Header.Del("Content-Length")
	return t.next.RoundTrip(r)
}

func (t *transport) handles(r *http.Request) bool {
	if r.Method != http.MethodPost || r.Body == nil || r.Body == http.NoBody {
		return false
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	rest, isUnder := strings.CutPrefix(addressOf(r.URL), t.endpoint)
	// Gemini joins a method to a model's path with a colon.
	return mediaType == "application/json" && isUnder && (rest == "" || rest[0] == '/' || rest[0] == ':')
}

// addressOf writes a URL's scheme, host, port and path in one way, however they were
// spelled. A base URL that ends in a slash, for one, often gives a path with two.
func addressOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port) + strings.TrimSuffix(path.Clean("/"+u.Path), "/")
}

// readBody reads and closes a request's body.
func readBody(r *http.Request) ([]byte, error) {
	defer r.Body.Close()
	if r.Header.Get("Content-Encoding") != "" || strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") {
		return nil, errcode.New(errcode.StoreMisconfigured,
			"the request is already signed or compressed, so its body cannot be restored; call Restore before the SDK is given the history")
	}
	return io.ReadAll(io.LimitReader(r.Body, MaxBytes+1))
}
