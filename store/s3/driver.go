package s3

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/awsenv"
	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/store"
)

// driver makes single requests with the AWS SDK.
type driver struct {
	client   *awss3.Client
	bucket   string
	kmsKeyID string
}

func (d *driver) Put(ctx context.Context, key string, u remote.Upload) (string, error) {
	in := &awss3.PutObjectInput{
		Bucket: &d.bucket, Key: &key, Body: u.Body, ContentLength: &u.Size,
		// The one checksum that every server enforces.
		ContentMD5: aws.String(base64.StdEncoding.EncodeToString(u.Checksums.MD5[:])),
	}
	if u.IfAbsent {
		in.IfNoneMatch = aws.String("*")
	}
	if d.kmsKeyID != "" {
		in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &d.kmsKeyID
	}
	out, err := d.client.PutObject(ctx, in, singleRequest, forUpload(hex.EncodeToString(u.Checksums.SHA256[:])))
	if err != nil {
		return "", refused(err)
	}
	return aws.ToString(out.ETag), nil
}

func (d *driver) Get(ctx context.Context, key, byteRange string) (remote.Download, error) {
	in := &awss3.GetObjectInput{Bucket: &d.bucket, Key: &key}
	if byteRange != "" {
		in.Range = &byteRange
	}
	out, err := d.client.GetObject(ctx, in, singleRequest)
	if err != nil {
		return remote.Download{}, refused(err)
	}
	length := int64(-1)
	if out.ContentLength != nil {
		length = *out.ContentLength
	}
	return remote.Download{
		Body: out.Body, Length: length, ContentRange: aws.ToString(out.ContentRange),
		ETag: aws.ToString(out.ETag), Modified: aws.ToTime(out.LastModified),
	}, nil
}

func (d *driver) Head(ctx context.Context, key string) (store.Info, error) {
	out, err := d.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &d.bucket, Key: &key}, singleRequest)
	if err != nil {
		return store.Info{}, refused(err)
	}
	if out.LastModified == nil {
		return store.Info{}, remote.ErrNotS3
	}
	return store.Info{Size: aws.ToInt64(out.ContentLength), Modified: *out.LastModified}, nil
}

func (d *driver) ListPage(ctx context.Context, prefix, cursor string) ([]store.Info, string, error) {
	// Someone else's key may hold a character that XML cannot carry.
	in := &awss3.ListObjectsV2Input{Bucket: &d.bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	if cursor != "" {
		in.ContinuationToken = &cursor
	}
	out, err := d.client.ListObjectsV2(ctx, in, singleRequest)
	if err != nil {
		return nil, "", refused(err)
	}
	next := aws.ToString(out.NextContinuationToken)
	if out.IsTruncated == nil || *out.IsTruncated && next == "" {
		return nil, "", remote.ErrNotS3
	}
	if !*out.IsTruncated {
		next = ""
	}
	page := make([]store.Info, len(out.Contents))
	for i, o := range out.Contents {
		key := aws.ToString(o.Key)
		if out.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return nil, "", err
			}
		}
		page[i] = store.Info{Key: key, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), ETag: strings.Trim(aws.ToString(o.ETag), `"`)}
	}
	return page, next, nil
}

func (d *driver) Delete(ctx context.Context, key string) error {
	_, err := d.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &d.bucket, Key: &key}, singleRequest)
	return refused(err)
}

func (d *driver) ForgetCredentials() { awsenv.Forget(d.client.Options().Credentials) }

func (d *driver) Endpoint() string { return aws.ToString(d.client.Options().BaseEndpoint) }

// refused turns an error that is the server's reply into a [*remote.Refusal].
func refused(err error) error {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	// A coded error may wrap the reply of a credential service, which is not the store's.
	if !ok || reply.HTTPStatusCode() < 300 || errcode.Of(err) != "" {
		return err
	}
	r := remote.NewRefusal(reply.Response.Response, err)
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		r.Code = api.ErrorCode()
	} else if _, broken := errors.AsType[net.Error](err); broken || errors.Is(err, io.ErrUnexpectedEOF) {
		return err // the reply was cut before its code
	}
	return r
}
