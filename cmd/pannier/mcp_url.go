package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/remote"
)

// remoteOptions are the flags that lead to a Streamable HTTP server. No error
// repeats them, since a user may have put a secret there by mistake.
type remoteOptions struct {
	url, bearerEnv string
	headerEnv      []string
}

func (a *app) wrapURL(ctx context.Context, o mcpOptions) error {
	endpoint, err := url.Parse(o.remote.url)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return usagef("--url must be an http:// or https:// address")
	}
	header, err := o.remote.header()
	if err != nil {
		return err
	}
	return a.relay(ctx, o, func() (wrap.Server, error) { return remote.New(endpoint, header, o.log), nil })
}

// header reads the headers' values from the environment.
func (o remoteOptions) header() (http.Header, error) {
	header := http.Header{}
	add := func(name, prefix, variable string) error {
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
	if o.bearerEnv != "" {
		if err := add("Authorization", "Bearer ", o.bearerEnv); err != nil {
			return nil, err
		}
	}
	for _, setting := range o.headerEnv {
		name, variable, _ := strings.Cut(setting, "=")
		if variable == "" || !httpguts.ValidHeaderFieldName(name) {
			return nil, usagef("--header-env takes NAME=VARIABLE, such as X-Api-Key=EXAMPLE_KEY")
		}
		if err := add(name, "", variable); err != nil {
			return nil, err
		}
	}
	return header, nil
}
