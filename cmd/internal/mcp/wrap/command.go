package wrap

import (
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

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

// Some servers have a tool that shows the model their environment, so a wrapped
// server does not inherit what would open the store or the service.
const (
	ownSecret = `(?i)^PANNIER_(SECRET|SECRET_PREVIOUS|TOKEN)$`
	// bucketCredential matches the variables from which the AWS SDK takes
	// credentials, and those that tell it where to get them.
	bucketCredential = `(?i)^AWS_(ACCESS_KEY(_ID)?|SECRET_(ACCESS_)?KEY|(SESSION|SECURITY)_TOKEN|` +
		`(DEFAULT_)?PROFILE|(SHARED_CREDENTIALS|CONFIG|WEB_IDENTITY_TOKEN)_FILE|ROLE_ARN|CONTAINER_(CREDENTIALS|AUTHORIZATION)_\w+)$`
)

// Environment returns what a server's process inherits. It lacks the variables in hide
// and, unless they are in pass, Pannier's secrets and the credentials of a bucket in use.
func Environment(hide, pass []string, usesBucket bool, log *slog.Logger) []string {
	isOwnSecret, isCredential := regexp.MustCompile(ownSecret).MatchString, regexp.MustCompile(bucketCredential).MatchString
	var withheld []string
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		switch name, _, _ := strings.Cut(setting, "="); {
		case slices.Contains(hide, name):
			return true
		case slices.Contains(pass, name):
			return false
		case isCredential(name) && usesBucket:
			withheld = append(withheld, name)
			return true
		default:
			return isOwnSecret(name)
		}
	})
	if len(withheld) > 0 {
		log.Info("the bucket's credentials are withheld from the server; if it needs them, add --pass-env " + strings.Join(withheld, ","))
	}
	return env
}
