package wrap

import (
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/cmd/internal/process"
)

// Command returns the [Server] of a process that speaks on its stdin and stdout.
func Command(p *process.Server) Server { return command{p, wire.NewWriter(p), wire.NewReader(p)} }

type command struct {
	*process.Server
	in  *wire.Writer
	out wire.Reader
}

func (c command) Send(line wire.Line) {
	_ = c.in.Send(line.Text) // fails only if the server has stopped reading, and then its exit status says why
}

func (c command) Receive() (wire.Line, error) {
	text, err := c.out.Next()
	return wire.Parse(text), err
}
