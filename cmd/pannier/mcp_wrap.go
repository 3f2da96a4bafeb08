package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/remote"
	"github.com/pannier/pannier/cmd/internal/process"
)

// wrapperCacheBytes is small, since an agent runs a wrapper for each of its servers.
const wrapperCacheBytes = 64 << 20

// openForWrapper opens a.stores, even if the store is down, and sweeps a folder daily until ctx ends.
func (a *app) openForWrapper(ctx context.Context, o mcpOptions) error {
	backend, err := a.unattendedStore().Open(ctx)
	if err != nil {
		o.Log.Warn("the store cannot be opened, so long results will be cut and not saved", "error", err)
	}
	go a.unattendedStore().SweepDaily(ctx, backend)
	return a.openIn(backend, pannier.Options{
		SpillLimits: o.limits, CacheBytes: wrapperCacheBytes,
		AttachmentLimits: admission.Limits{AllowTypes: []string{"*/*"}},
	})
}

// wrapCommand wraps a server that it starts, and exits with that server's status.
func (a *app) wrapCommand(ctx context.Context, args []string, o mcpOptions) error {
	if err := a.openForWrapper(ctx, o); err != nil {
		return err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr, cmd.Env = a.stderr, wrap.Environment(o.hideEnv, o.passEnv, a.unattendedStore().Folder() == "", o.Log)
	server, err := process.StartServer(cmd)
	if err != nil {
		return err
	}
	if err := wrap.Relay(ctx, a.stdin, a.stdout, wrap.Command(server), a.stores, o.Options); err != nil && ctx.Err() == nil {
		return err
	}
	return exitError{status: server.Wait().Status}
}

// wrapURL wraps a Streamable HTTP server.
func (a *app) wrapURL(cmd *cobra.Command, o mcpOptions) error {
	endpoint, err := url.Parse(o.url)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return usagef("--url must be an http:// or https:// address")
	}
	header := http.Header{}
	if cmd.Flag("bearer-env").Changed {
		err = addHeader(header, "Authorization", "Bearer ", o.bearerEnv)
	}
	for _, setting := range o.headerEnv {
		name, variable, _ := strings.Cut(setting, "=")
		if variable == "" || !httpguts.ValidHeaderFieldName(name) {
			return usagef("--header-env takes NAME=VARIABLE, such as X-Api-Key=EXAMPLE_KEY")
		}
		err = cmp.Or(err, addHeader(header, name, "", variable))
	}
	if err != nil {
		return err
	}
	if err := a.openForWrapper(cmd.Context(), o); err != nil {
		return err
	}
	return wrap.Relay(cmd.Context(), a.stdin, a.stdout, remote.New(endpoint, header, o.Log), a.stores, o.Options)
}

// addHeader adds a header whose value, after a prefix, is that of a variable.
func addHeader(header http.Header, name, prefix, variable string) error {
	value := strings.TrimSpace(os.Getenv(variable))
	switch {
	case value == "":
		return usagef("the variable for the %s header is empty or not set; give the variable's name, not its value", name)
	case !httpguts.ValidHeaderFieldValue(value):
		return usagef("the variable for the %s header holds a line break or another control character", name)
	}
	header.Add(name, prefix+value)
	return nil
}
