// Package storeurl opens the backend that a URL names. It imports every
// backend, and so links both S3 clients; a program that needs only one can
// import that one instead.
package storeurl

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
	"github.com/pannier/pannier/store/s3"
)

// Open returns the backend at a location, which is one of:
//
//	                                   (empty) "pannier" in the user's data folder
//	some/folder, file:///some/folder   a local folder, created if it is missing
//	s3://bucket/prefix?…               a bucket, through the AWS SDK
//	minio://bucket/prefix?endpoint=…   a bucket, through minio-go
//
// A bucket's parameters are endpoint, region, path-style (true by default
// where there is an endpoint) and kms-key. Credentials come from the usual
// AWS_* variables, profiles and roles, never from the URL.
func Open(ctx context.Context, location string) (store.Backend, error) {
	t, err := parse(location)
	if err != nil {
		return nil, err
	}
	switch t.scheme {
	case "s3":
		return orNil(s3.New(ctx, t.bucket))
	case "minio":
		return orNil(openMinIO(ctx, t.bucket))
	}
	return orNil(fs.New(t.dir))
}

// Folder returns the absolute path of the folder that a location names, without
// creating it. It returns "" for a bucket.
func Folder(location string) (string, error) {
	t, err := parse(location)
	if err != nil || t.scheme != "file" {
		return "", err
	}
	return filepath.Abs(t.dir)
}

// orNil keeps a nil pointer from becoming a non-nil interface.
func orNil[B store.Backend](b B, err error) (store.Backend, error) {
	if err != nil {
		return nil, err
	}
	return b, nil
}

// A target is a parsed location.
type target struct {
	scheme string
	dir    string
	bucket s3.Config
}

// looksLikeURL also catches "s3:/bucket" and "s3:bucket", which as folder
// names would quietly keep a fleet's objects on one node's disk.
var looksLikeURL = regexp.MustCompile(`(?i)^\s*(?:[a-z][a-z0-9+.-]+://|(?:s3|minio|file):)`)

// badLocation returns an error that does not repeat the location, which may hold
// a secret put there by mistake.
func badLocation(message string) error { return errcode.New(errcode.StoreMisconfigured, "%s", message) }

func parse(location string) (target, error) {
	if location == "" {
		dir, err := dataDir()
		if err != nil {
			return target{}, errcode.Wrap(errcode.StoreMisconfigured, err, "there is no home folder for the default store; name a store")
		}
		return target{scheme: "file", dir: filepath.Join(dir, "pannier")}, nil
	}
	// A shell leaves the ~ in --store=~/x, and no shell sees an MCP server's arguments.
	if first, _, _ := strings.Cut(filepath.ToSlash(location), "/"); first == "~" {
		return target{}, badLocation("the store's folder starts with a ~ that no shell has expanded; give its full path")
	}
	if !looksLikeURL.MatchString(location) {
		return target{scheme: "file", dir: location}, nil
	}
	u, err := url.Parse(strings.TrimSpace(location))
	switch {
	case err != nil, u.Fragment != "":
		return target{}, badLocation("the store URL is malformed; write it like s3://bucket/prefix?region=eu-west-1, and percent-encode % and #")
	case u.User != nil:
		return target{}, badLocation("the store URL must not hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case u.Scheme == "file":
		return parseFile(u)
	case u.Scheme == "s3", u.Scheme == "minio":
		return parseBucket(u)
	}
	return target{}, badLocation("the store must be a folder or a file://, s3:// or minio:// URL; a server's address goes in ?endpoint=")
}

func parseFile(u *url.URL) (target, error) {
	if u.Host != "" && u.Host != "localhost" || u.Path == "" || u.RawQuery != "" {
		return target{}, badLocation("a file URL has three slashes and no parameters, as in file:///var/lib/pannier")
	}
	dir := u.Path
	if filepath.VolumeName(dir[1:]) != "" {
		dir = dir[1:] // file:///C:/store
	}
	return target{scheme: "file", dir: filepath.FromSlash(dir)}, nil
}

func parseBucket(u *url.URL) (target, error) {
	if u.Host == "" || strings.Contains(u.Host, ":") {
		return target{}, badLocation("the store URL must start with the bucket, as in s3://bucket/prefix; a server's address goes in ?endpoint=")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return target{}, badLocation("the store URL's parameters are malformed; join them with & and percent-encode their values")
	}
	c := s3.Config{Bucket: u.Host, Prefix: u.Path}
	for name, values := range query {
		if len(values) != 1 || values[0] == "" {
			return target{}, badLocation("each parameter of the store URL must have exactly one value")
		}
		switch value := values[0]; name {
		case "endpoint":
			c.Endpoint = value
		case "region":
			c.Region = value
		case "kms-key":
			c.KMSKeyID = value
		case "path-style":
			pathStyle, err := strconv.ParseBool(value)
			if err != nil {
				return target{}, badLocation("the store URL's path-style must be true or false")
			}
			c.VirtualHost = !pathStyle
		default:
			return target{}, errcode.New(errcode.StoreMisconfigured,
				"the store URL has the unknown parameter %.30q; it takes endpoint, region, path-style and kms-key, and no credentials", name)
		}
	}
	return target{scheme: u.Scheme, bucket: c}, nil
}

// dataDir returns the folder for a user's durable application data.
func dataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
