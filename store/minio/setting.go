package minio

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/pannier/pannier/internal/s3/remote"
)

// Setting has minio-go sign the request, and sends it on minio-go's connections.
func (d *driver) Setting(ctx context.Context, method, name string, s remote.Setting) (remote.Setting, error) {
	signed, err := d.client.PresignHeader(ctx, method, d.bucket, "", 15*time.Minute, url.Values{name: {""}}, s.Header)
	if err != nil {
		return remote.Setting{}, remote.NoCredentials(err)
	}
	req, err := http.NewRequestWithContext(ctx, method, signed.String(), bytes.NewReader(s.XML))
	if err != nil {
		return remote.Setting{}, errors.Unwrap(err) // without the URL, which is a credential
	}
	maps.Copy(req.Header, s.Header)
	reply, err := d.client.CredContext().Client.Do(req) //nolint:bodyclose // ReadSetting closes it
	if err != nil {
		return remote.Setting{}, errors.Unwrap(err)
	}
	return remote.ReadSetting(reply)
}
