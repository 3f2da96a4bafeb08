package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/pannier/pannier/internal/s3/remote"
)

// traffic is what clients put on the wire and took from it. Sent and Received
// include headers; Uploaded is request bodies alone.
type traffic struct {
	Requests, Puts, Lists    int64
	Sent, Received, Uploaded int64
}

// A meter counts the traffic of the connection pools it makes, and slows it to
// that of a link. It sits in the client: a proxy would copy every byte again on
// the same cores, and so flatter whoever sends least.
type meter struct {
	delay                    atomic.Int64
	up, down                 wire
	requests, puts, lists    atomic.Int64
	sent, received, uploaded atomic.Int64
	pools                    []*http.Transport
}

// use makes all later traffic cross a link.
func (m *meter) use(l link) {
	m.delay.Store(int64(l.delay))
	m.up.setRate(l.bytesPerSecond)
	m.down.setRate(l.bytesPerSecond)
}

// take returns the traffic since the last call.
func (m *meter) take() traffic {
	return traffic{
		m.requests.Swap(0), m.puts.Swap(0), m.lists.Swap(0),
		m.sent.Swap(0), m.received.Swap(0), m.uploaded.Swap(0),
	}
}

// pool returns a new connection pool, set up as Pannier's own is.
func (m *meter) pool() http.RoundTripper {
	t := &http.Transport{
		ExpectContinueTimeout: time.Second,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return meteredConn{conn, m}, nil
		},
	}
	remote.TuneTransport(t)
	m.pools = append(m.pools, t)
	return meteredPool{t, m}
}

func (m *meter) close() {
	for _, t := range m.pools {
		t.CloseIdleConnections()
	}
}

type meteredPool struct {
	*http.Transport
	meter *meter
}

func (p meteredPool) RoundTrip(r *http.Request) (*http.Response, error) {
	m := p.meter
	time.Sleep(time.Duration(m.delay.Load()))
	m.up.startRequest()
	m.down.startRequest()
	// Counting written headers includes the requests that net/http itself repeats.
	counted := r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{WroteHeaders: func() {
		m.requests.Add(1)
		if r.Method == http.MethodPut {
			m.puts.Add(1)
		} else if r.URL.Query().Has("list-type") {
			m.lists.Add(1)
		}
	}}))
	if r.Body != nil && r.Body != http.NoBody {
		counted.Body = meteredBody{r.Body, m}
	}
	return p.Transport.RoundTrip(counted)
}

type meteredBody struct {
	io.ReadCloser
	meter *meter
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.meter.uploaded.Add(int64(n))
	return n, err
}

type meteredConn struct {
	net.Conn
	meter *meter
}

func (c meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meter.received.Add(int64(n))
	c.meter.down.carry(n)
	return n, err
}

// Write counts first, because the reply can end the measurement before it returns.
func (c meteredConn) Write(p []byte) (int, error) {
	c.meter.sent.Add(int64(len(p)))
	c.meter.up.carry(len(p))
	n, err := c.Conn.Write(p)
	c.meter.sent.Add(int64(n - len(p)))
	return n, err
}
