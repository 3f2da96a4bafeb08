package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/store/s3"
)

// A client is a library that glue is written on.
type client interface {
	name() string
	put(ctx context.Context, o object) error
	get(ctx context.Context, key string) (io.ReadCloser, error)
}

// A peer is a client whose put is conditional.
type peer interface {
	client
	has(ctx context.Context, key string) (bool, error)
}

// sdk returns an AWS SDK client with a metered pool of its own, and the
// checksums that the SDK's usual configuration turns on.
func (m *meter) sdk(server *testserver.Server) *awss3.Client {
	return awss3.New(server.Client().Options(), func(o *awss3.Options) {
		o.HTTPClient = &http.Client{Transport: m.pool()}
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenSupported
		o.DisableLogOutputChecksumValidationSkipped = true
	})
}

// nodes returns a maker of Pannier nodes. They share open connections, as a
// peer's rounds do, and each starts with nothing cached.
func (b *bench) nodes(bucket string) func() *pannier.Pannier {
	backend, err := s3.New(b.ctx, s3.Config{Bucket: bucket, Client: b.meter.sdk(b.server)})
	b.must(err)
	return func() *pannier.Pannier {
		node, err := pannier.New(backend, pannier.Options{})
		b.must(err)
		return node
	}
}

func (b *bench) peers(bucket string) []peer {
	opened, err := s3blob.OpenBucket(b.ctx, b.meter.sdk(b.server), bucket, &s3blob.Options{
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
	})
	b.must(err)
	b.t.Cleanup(func() { opened.Close() })
	core, err := minio.NewCore(strings.TrimPrefix(b.server.Endpoint, "http://"), &minio.Options{
		Creds:  credentials.NewStaticV4(testserver.AccessKey, testserver.SecretKey, ""),
		Region: "us-east-1", Transport: b.meter.pool(), // with a region, it never asks for the bucket's
	})
	b.must(err)
	return []peer{gocloudPeer{opened}, minioPeer{core, bucket}}
}

// bare returns the limit: the SDK with no condition, no checksum and no hash
// of the body for its signature.
func (b *bench) bare(bucket string) sdkClient {
	return sdkClient{awss3.New(b.meter.sdk(b.server).Options(), func(o *awss3.Options) {
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}, awss3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)), bucket}
}

type sdkClient struct {
	client *awss3.Client
	bucket string
}

func (sdkClient) name() string { return "bare SDK" }

func (c sdkClient) put(ctx context.Context, o object) error {
	_, err := c.client.PutObject(ctx, &awss3.PutObjectInput{Bucket: &c.bucket, Key: &o.key, Body: bytes.NewReader(o.data)})
	return err
}

func (c sdkClient) get(ctx context.Context, key string) (io.ReadCloser, error) {
	out, err := c.client.GetObject(ctx, &awss3.GetObjectInput{Bucket: &c.bucket, Key: &key})
	if err != nil {
		return nil, err
	}
	return out.Body, nil
}

func (c sdkClient) copyTo(ctx context.Context, dst *bytes.Buffer, key string) error {
	r, err := c.get(ctx, key)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = dst.ReadFrom(r)
	return err
}

type gocloudPeer struct{ bucket *blob.Bucket }

func (gocloudPeer) name() string { return "gocloud.dev" }

// put uses Upload, which spares the pipe and the MD5 of WriteAll.
func (p gocloudPeer) put(ctx context.Context, o object) error {
	err := p.bucket.Upload(ctx, o.key, bytes.NewReader(o.data), &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: true})
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		return nil
	}
	return err
}

func (p gocloudPeer) get(ctx context.Context, key string) (io.ReadCloser, error) {
	return p.bucket.NewReader(ctx, key, nil)
}

func (p gocloudPeer) has(ctx context.Context, key string) (bool, error) {
	return p.bucket.Exists(ctx, key)
}

type minioPeer struct {
	core   *minio.Core
	bucket string
}

func (minioPeer) name() string { return "minio-go" }

func (p minioPeer) put(ctx context.Context, o object) error {
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	_, err := p.core.Client.PutObject(ctx, p.bucket, o.key, bytes.NewReader(o.data), int64(len(o.data)), options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed {
		return nil
	}
	return err
}

// get uses Core, which reads without the goroutine that Client puts between.
func (p minioPeer) get(ctx context.Context, key string) (io.ReadCloser, error) {
	r, _, _, err := p.core.GetObject(ctx, p.bucket, key, minio.GetObjectOptions{})
	return r, err
}

func (p minioPeer) has(ctx context.Context, key string) (bool, error) {
	_, err := p.core.StatObject(ctx, p.bucket, key, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}
