// Package s3 is a store.Backend for Amazon S3 and compatible servers, on the
// AWS SDK. It imports store, errcode and the request handling it shares with
// the minio package; what one of the two writes, the other reads.
//
// Writes are conditional and carry checksums that the server enforces. Servers
// that ignore or reject the condition work too. Throttling, conflicts, server
// errors, resets and cut downloads are retried, and no call waits long on a
// silent server.
package s3

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pannier/pannier/internal/s3/awsenv"
	"github.com/pannier/pannier/internal/s3/remote"
)

// A Backend is a store in a bucket. Its methods are those of
// [github.com/pannier/pannier/store.Backend] and
// [github.com/pannier/pannier/store.RuleKeeper].
type Backend = remote.Backend

// Config says where a [Backend] keeps its objects. Only Bucket is required.
type Config struct {
	Bucket string
	Prefix string // a folder in the bucket

	// Client is the caller's own client. Its retries and automatic checksums
	// are turned off for the backend's calls only, and its credentials cache is
	// emptied if the server calls them expired. If it is nil, a client is made
	// from the usual AWS_* variables, profiles and roles, and the next three fields.
	Client *awss3.Client

	Endpoint    string // such as http://127.0.0.1:9000; empty for AWS
	Region      string // by default the environment's, or else us-east-1
	VirtualHost bool   // put the bucket in a custom endpoint's host name, not its path

	// KMSKeyID turns on SSE-KMS with this key. Without it, the bucket's
	// default encryption applies.
	KMSKeyID string

	MaxAttempts  int           // per call; 8 by default
	StallTimeout time.Duration // without progress, before an attempt is given up; 15 s by default
}

// New returns a backend. It makes no request, so a wrong bucket shows at first use.
func New(ctx context.Context, c Config) (*Backend, error) {
	client := c.Client
	if client == nil {
		env, err := awsenv.Load(ctx, c.Endpoint, c.Region)
		if err != nil {
			return nil, err
		}
		client = awss3.NewFromConfig(env, func(o *awss3.Options) {
			if c.Endpoint != "" {
				o.BaseEndpoint = aws.String(c.Endpoint)
			}
			o.UsePathStyle = o.BaseEndpoint != nil && !c.VirtualHost
		})
	}
	d := &driver{client: client, bucket: c.Bucket, kmsKeyID: c.KMSKeyID}
	return remote.New(d, c.Bucket, c.Prefix, remote.Retry{Attempts: c.MaxAttempts, Stall: c.StallTimeout})
}
