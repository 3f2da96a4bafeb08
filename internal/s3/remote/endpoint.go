package remote

import (
	"net/http"
	"net/url"
	"time"

	"github.com/pannier/pannier/errcode"
)

// ParseEndpoint checks a server's address. Its errors do not repeat the
// address, which may hold a password.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errcode.New(errcode.StoreMisconfigured,
			"the endpoint must look like https://host or http://host:9000, with no credentials in it")
	}
	return u, nil
}

// TuneTransport sizes a connection pool for parallel use.
func TuneTransport(t *http.Transport) {
	t.MaxIdleConns = 256
	t.MaxIdleConnsPerHost = 256
	t.DisableCompression = true // the bytes must arrive as stored
	// Giving up a stalled request leaves its HTTP/2 connection in use, so a dead one must be found by pings.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 10 * time.Second}
}
