package remote

import "io"

// Only a few large messages are read at once, and the others wait on their
// connections. Otherwise a slow store or client would have them all held in memory.
const (
	maxLargeMessages = 4
	largeBytes       = 256 << 10
)

// A pacedReader reads a reply, and waits for its turn when a message proves large.
type pacedReader struct {
	io.Reader
	server  *Server
	read    int // of the current message
	hasTurn bool
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	if p.read > largeBytes && !p.hasTurn {
		select {
		case p.server.large <- struct{}{}:
			p.hasTurn = true
		case <-p.server.ctx.Done():
			return 0, p.server.ctx.Err()
		}
	}
	n, err := p.Reader.Read(buffer)
	p.read += n
	return n, err
}

// endMessage says that the message has been passed on, or given up.
func (p *pacedReader) endMessage() {
	if p.hasTurn {
		<-p.server.large
	}
	p.read, p.hasTurn = 0, false
}
