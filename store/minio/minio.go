// Package minio is a store.Backend for S3-compatible servers, on minio-go. It
// imports store, errcode and the request handling it shares with the s3
// package, so the two behave alike and each reads what the other writes.
package minio

import (
	"cmp"
	"net/http"
	"path"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/remote"
)

// A Backend is a store in a bucket. Its methods are those of
// [github.com/pannier/pannier/store.Backend] and
// [github.com/pannier/pannier/store.RuleKeeper].
type Backend = remote.Backend

// Config says where a [Backend] keeps its objects. Endpoint and Bucket are required.
type Config struct {
	Endpoint    string // such as http://127.0.0.1:9000
	Bucket      string
	Prefix      string // a folder in the bucket
	Region      string // us-east-1 by default
	VirtualHost bool   // put the bucket in the endpoint's host name, not its path

	// Credentials are by default those of the AWS_* variables or the AWS
	// credentials file. Package storeurl supplies the whole AWS chain.
	Credentials *credentials.Credentials
	// Transport is by default minio-go's, with a larger connection pool.
	Transport http.RoundTripper

	// KMSKeyID turns on SSE-KMS with this key. Without it, the bucket's
	// default encryption applies.
	KMSKeyID string

	MaxAttempts  int           // per call; 8 by default
	StallTimeout time.Duration // without progress, before an attempt is given up; 15 s by default
}

// New returns a backend. It makes no request, so a wrong bucket shows at first use.
func New(c Config) (*Backend, error) {
	d, err := newDriver(c)
	if err != nil {
		return nil, err
	}
	return remote.New(d, c.Bucket, c.Prefix, remote.Retry{Attempts: c.MaxAttempts, Stall: c.StallTimeout})
}

func newDriver(c Config) (*driver, error) {
	endpoint, err := remote.ParseEndpoint(c.Endpoint)
	if err != nil {
		return nil, err
	}
	if path.Base(endpoint.Path) == c.Bucket {
		return nil, remote.ErrBucketInEndpoint
	}
	if endpoint.Path != "" && endpoint.Path != "/" {
		return nil, errcode.New(errcode.StoreMisconfigured, "minio-go takes no path in an endpoint; drop it, or use an s3:// store")
	}
	if err := s3utils.CheckValidBucketName(c.Bucket); err != nil {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "the bucket's name must be 3 to 63 letters, digits, dots and hyphens")
	}
	o := &minio.Options{
		Creds:        c.Credentials,
		Secure:       endpoint.Scheme == "https",
		Transport:    c.Transport,
		Region:       cmp.Or(c.Region, "us-east-1"), // when empty, minio-go asks the server, which needs another permission
		BucketLookup: minio.BucketLookupPath,
		MaxRetries:   1,
	}
	if c.VirtualHost {
		o.BucketLookup = minio.BucketLookupDNS
	}
	if o.Creds == nil {
		o.Creds = credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	}
	if o.Transport == nil {
		t, err := minio.DefaultTransport(o.Secure)
		if err != nil {
			return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "the trusted certificates cannot be loaded")
		}
		remote.TuneTransport(t)
		o.Transport = t
	}
	o.Transport = replyChecker{o.Transport}
	client, err := minio.NewCore(endpoint.Host, o)
	if err != nil {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "minio-go cannot use the endpoint")
	}
	return &driver{client: client, creds: o.Creds, bucket: c.Bucket, kmsKeyID: c.KMSKeyID}, nil
}
