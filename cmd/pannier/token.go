package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/service/token"
)

func keysFromEnvironment() (*token.Keys, error) {
	return token.NewKeys(os.Getenv("PANNIER_SECRET"), os.Getenv("PANNIER_SECRET_PREVIOUS"))
}

func (a *app) tokenCommand() *cobra.Command {
	var as, rights []string
	var subject string
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "token --as ID[,ANCESTOR...] [flags]",
		Short: "Mint a bearer token for the service",
		Long: `Print a token for "pannier serve", signed with $PANNIER_SECRET. Its holder acts
as one session of one tenant, and may also read that session's ancestors' spills.

It is a JWT signed with HS256, so a host in any language can mint its own:
  {"tenant":"default","session":"NS","ancestors":[],"rights":["read","write"],"exp":SECONDS}

The erase right covers all that the session holds, and any one attachment of the
tenant's by its id. The erase-tenant and export-tenant rights cover all that the
tenant has. Keep these three from models and their tools.`,
		Example: `  curl -H "Authorization: Bearer $(pannier token --as build-42)" -F file=@shot.png 127.0.0.1:8080/v1/attachments
  pannier token --tenant acme --as child,parent --rights read --ttl 15m`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if ttl < time.Second {
				return usagef("--ttl must be at least 1s")
			}
			grant := token.Grant{Tenant: a.tenant, Subject: subject, Expires: time.Now().Add(ttl).Round(time.Second)}
			if grant.Scope, err = scopeOf(as); err != nil {
				return err
			}
			for _, right := range rights {
				grant.Rights = append(grant.Rights, token.Right(right))
			}
			keys, err := keysFromEnvironment()
			if err != nil {
				return err
			}
			text, err := keys.Mint(grant)
			if err != nil {
				return usageError(err.Error())
			}
			// It is plain text even with PANNIER_JSON, so that $(pannier token) always works.
			_, err = fmt.Fprintln(a.stdout, text)
			return err
		},
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().StringSliceVar(&as, "as", nil, "the session and those it descends from, `ID[,ANCESTOR...]`")
	_ = cmd.MarkFlagRequired("as") // fails only for a flag that does not exist
	cmd.Flags().StringVar(&subject, "subject", "", "who holds the token, for the log of erasures")
	cmd.Flags().StringSliceVar(&rights, "rights", []string{string(token.Read), string(token.Write)}, "what the holder may do: any of read, write, erase, erase-tenant and export-tenant")
	cmd.Flags().DurationVar(&ttl, "ttl", time.Hour, "how long the token is good for")
	return cmd
}
