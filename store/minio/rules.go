package minio

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/pannier/pannier/internal/s3/remote"
)

const minimumSizeHeader = "X-Amz-Transition-Default-Minimum-Object-Size"

func (d *driver) GetRules(ctx context.Context) (remote.RuleConfig, error) {
	return d.requestRules(ctx, http.MethodGet, http.Header{}, nil)
}

func (d *driver) PutRules(ctx context.Context, c remote.RuleConfig) error {
	sum := md5.Sum(c.XML)
	header := http.Header{"Content-Md5": {base64.StdEncoding.EncodeToString(sum[:])}}
	if c.MinimumSize != "" {
		header.Set(minimumSizeHeader, c.MinimumSize)
	}
	_, err := d.requestRules(ctx, http.MethodPut, header, c.XML)
	return err
}

func (d *driver) DeleteRules(ctx context.Context) error {
	_, err := d.requestRules(ctx, http.MethodDelete, http.Header{}, nil)
	return err
}

// requestRules has minio-go sign a request, and sends it on minio-go's
// connections. Its own calls would drop whatever its types do not know.
func (d *driver) requestRules(ctx context.Context, method string, header http.Header, body []byte) (c remote.RuleConfig, err error) {
	signed, err := d.client.PresignHeader(ctx, method, d.bucket, "", 15*time.Minute, url.Values{"lifecycle": {""}}, header)
	if err != nil {
		return c, remote.NoCredentials(err)
	}
	req, err := http.NewRequestWithContext(ctx, method, signed.String(), bytes.NewReader(body))
	if err != nil {
		return c, errors.Unwrap(err) // without the URL, which is a credential
	}
	req.Header = header
	reply, err := d.client.CredContext().Client.Do(req)
	if err != nil {
		return c, errors.Unwrap(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode >= 300 {
		return c, readRefusal(reply)
	}
	text, err := io.ReadAll(io.LimitReader(reply.Body, remote.MaxRulesSize))
	if err != nil {
		return c, err
	}
	return remote.RuleConfig{XML: text, MinimumSize: reply.Header.Get(minimumSizeHeader)}, nil
}

func (d *driver) GetVersioning(ctx context.Context) (string, error) {
	c, err := d.client.GetBucketVersioning(ctx, d.bucket)
	return c.Status, refused(err)
}
