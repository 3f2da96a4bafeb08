package minio

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"

	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/store"
)

// driver makes single requests with minio-go's Core client, whose GetObject
// fails at once and whose PutObject never turns to multipart.
type driver struct {
	client   *minio.Core
	creds    *credentials.Credentials
	bucket   string
	kmsKeyID string
}

func (d *driver) Put(ctx context.Context, key string, u remote.Upload) (string, error) {
	// This turns off aws-chunked signing only. The digest below is still signed.
	opts := minio.PutObjectOptions{DisableContentSha256: true}
	if u.IfAbsent {
		opts.SetMatchETagExcept("*")
	}
	if d.kmsKeyID != "" {
		var err error
		if opts.ServerSideEncryption, err = encrypt.NewSSEKMS(d.kmsKeyID, nil); err != nil {
			return "", err
		}
	}
	info, err := d.client.PutObject(ctx, d.bucket, key, u.Body, u.Size,
		base64.StdEncoding.EncodeToString(u.Checksums.MD5[:]), hex.EncodeToString(u.Checksums.SHA256[:]), opts)
	return info.ETag, refused(err)
}

func (d *driver) Get(ctx context.Context, key, byteRange string) (remote.Download, error) {
	var opts minio.GetObjectOptions
	if byteRange != "" {
		opts.Set("Range", byteRange)
	}
	body, info, header, err := d.client.GetObject(ctx, d.bucket, key, opts)
	if err != nil {
		return remote.Download{}, refused(err)
	}
	return remote.Download{
		Body: body, Length: info.Size, ContentRange: header.Get("Content-Range"),
		ETag: info.ETag, Modified: info.LastModified,
	}, nil
}

func (d *driver) Head(ctx context.Context, key string) (store.Info, error) {
	info, err := d.client.StatObject(ctx, d.bucket, key, minio.StatObjectOptions{})
	return store.Info{Size: info.Size, Modified: info.LastModified}, refused(err)
}

// ListPage uses the last key as its cursor, because minio-go shows its
// continuation token only in a call that cannot be cancelled.
func (d *driver) ListPage(ctx context.Context, prefix, cursor string) ([]store.Info, string, error) {
	const pageSize = 1000
	var page []store.Info
	opts := minio.ListObjectsOptions{Prefix: prefix, Recursive: true, StartAfter: cursor, MaxKeys: pageSize, FetchOwner: new(false)}
	for o := range d.client.ListObjectsIter(ctx, d.bucket, opts) {
		if o.Err != nil {
			return nil, "", refused(o.Err)
		}
		if page = append(page, store.Info{Key: o.Key, Size: o.Size, Modified: o.LastModified, ETag: o.ETag}); len(page) == pageSize {
			return page, o.Key, nil
		}
	}
	// A cancelled listing ends as if it were complete.
	return page, "", ctx.Err()
}

func (d *driver) Delete(ctx context.Context, key string) error {
	return refused(d.client.RemoveObject(ctx, d.bucket, key, minio.RemoveObjectOptions{}))
}

func (d *driver) ForgetCredentials() { d.creds.Expire() }

func (d *driver) Endpoint() string { return d.client.EndpointURL().String() }

// refused turns an error that is the server's reply into a [*remote.Refusal].
func refused(err error) error {
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	if ok && reply.StatusCode == 0 && reply.Code == "InternalError" {
		return remote.ErrNotS3 // a success without the headers of an object
	}
	if !ok || reply.StatusCode < 300 {
		return err
	}
	r := &remote.Refusal{Status: reply.StatusCode, Code: reply.Code, Region: reply.Region, Err: err}
	if reply.XMLName.Local == "" && r.Status == http.StatusNotFound {
		// minio-go makes up NoSuchKey for any 404 that it cannot parse, even a
		// proxy's. That must not pass for expiry.
		r.Code = ""
	}
	return r
}
