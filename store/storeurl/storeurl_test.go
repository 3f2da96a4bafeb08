//go:build linux

package storeurl

import (
	"errors"
	"strings"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/store/s3"
)

var locations = map[string]target{
	"":                          {scheme: "file", dir: "/data/pannier"},
	"my store/100%?":            {scheme: "file", dir: "my store/100%?"},
	"./~/store":                 {scheme: "file", dir: "./~/store"},
	`C:\store`:                  {scheme: "file", dir: `C:\store`},
	"file:///var/my%20store":    {scheme: "file", dir: "/var/my store"},
	"S3://b-1/p/q?region=r\r\n": {scheme: "s3", bucket: s3.Config{Bucket: "b-1", Prefix: "/p/q", Region: "r"}},
	"minio://b?endpoint=http://127.0.0.1:1&path-style=false&kms-key=alias/k": {
		scheme: "minio", bucket: s3.Config{Bucket: "b", Endpoint: "http://127.0.0.1:1", VirtualHost: true, KMSKeyID: "alias/k"},
	},
}

func TestLocations(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", "/data")
	for location, want := range locations {
		if got, err := parse(location); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", location, got, err)
		}
	}
}

func TestMistakesAreRefusedWithoutRepeatingSecrets(t *testing.T) {
	testserver.At(t, "").Setenv(t)
	t.Chdir(t.TempDir())
	for _, location := range []string{
		"s3://key:hunter2@bucket", "s3://key:hunter2/x@bucket", "s3://bucket?secret=hunter2", "s3://bucket?endpoint=http://key:hunter2@host",
		"s3://", "s3:/bucket", "s3:bucket", "s3://host:9000/bucket", "s3://b", "s3://bucket/a/../b", "s3://bucket/a//b", "s3://bucket#x",
		"s3://bucket?region=a&region=b", "s3://bucket?endpoint=", "s3://bucket?endpoint=host:9000", "s3://bucket?path-style=maybe",
		"minio://bucket", "minio://bucket?endpoint=http://host/path", "gs://bucket", "https://host/bucket", "file://relative/path", "~", "~/store",
	} {
		if b, err := Open(t.Context(), location); b != nil || !errors.Is(err, errcode.StoreMisconfigured) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for location := range locations {
		f.Add(location)
	}
	f.Fuzz(func(t *testing.T, location string) {
		got, err := parse(location)
		if err != nil && !errors.Is(err, errcode.StoreMisconfigured) || err == nil && (got.dir == "") == (got.bucket.Bucket == "") ||
			got.dir != "" && strings.HasPrefix(location, "s3:") {
			t.Errorf("%q: got %+v, %v", location, got, err)
		}
	})
}
