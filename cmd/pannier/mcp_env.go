package main

import (
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pannier/pannier/store/storeurl"
)

// Some servers have a tool that shows the model their environment, so a wrapped
// server does not inherit what would open the store or the service.
const (
	ownSecret = `(?i)^PANNIER_(SECRET|SECRET_PREVIOUS|TOKEN)$`
	// bucketCredential matches the variables from which the AWS SDK takes
	// credentials, and those that tell it where to get them.
	bucketCredential = `(?i)^AWS_(ACCESS_KEY(_ID)?|SECRET_(ACCESS_)?KEY|(SESSION|SECURITY)_TOKEN|` +
		`(DEFAULT_)?PROFILE|(SHARED_CREDENTIALS|CONFIG|WEB_IDENTITY_TOKEN)_FILE|ROLE_ARN|CONTAINER_(CREDENTIALS|AUTHORIZATION)_\w+)$`
)

// envOptions are the flags that change what a wrapped server inherits.
type envOptions struct{ hide, pass []string }

// forServer returns the environment of a server that is wrapped with a store.
func (o envOptions) forServer(store string, log *slog.Logger) []string {
	folder, _ := storeurl.Folder(store) // a location that is malformed may be meant for a bucket
	isOwnSecret, isCredential := regexp.MustCompile(ownSecret).MatchString, regexp.MustCompile(bucketCredential).MatchString
	var withheld []string
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		switch name, _, _ := strings.Cut(setting, "="); {
		case slices.Contains(o.hide, name):
			return true
		case slices.Contains(o.pass, name):
			return false
		case isCredential(name) && folder == "":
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
