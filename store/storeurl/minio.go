package storeurl

import (
	"cmp"
	"context"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/pannier/pannier/internal/s3/awsenv"
	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/store/minio"
	"github.com/pannier/pannier/store/s3"
)

// openMinIO gives minio-go the environment as the AWS SDK reads it, so that a
// store URL means the same under either scheme.
func openMinIO(ctx context.Context, c s3.Config) (*minio.Backend, error) {
	env, err := awsenv.Load(ctx, c.Endpoint, c.Region)
	if err != nil {
		return nil, err
	}
	endpoint := cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), aws.ToString(env.BaseEndpoint))
	if endpoint == "" {
		return nil, badLocation("a minio:// store needs an endpoint, as in minio://bucket?endpoint=http://127.0.0.1:9000")
	}
	return minio.New(minio.Config{
		Endpoint: endpoint, Bucket: c.Bucket, Prefix: c.Prefix, Region: env.Region,
		VirtualHost: c.VirtualHost, KMSKeyID: c.KMSKeyID,
		Credentials: credentials.New(&awsChain{provider: env.Credentials}),
		Transport:   awsenv.Transport(env),
	})
}

// awsChain presents the AWS SDK's credentials to minio-go, which calls its
// methods under a lock.
type awsChain struct {
	provider aws.CredentialsProvider
	last     aws.Credentials
}

func (c *awsChain) IsExpired() bool { return !c.last.HasKeys() || c.last.Expired() }

func (c *awsChain) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return c.Retrieve()
}

func (c *awsChain) Retrieve() (credentials.Value, error) {
	// minio-go asks ahead of their expiry only if the server has called them expired.
	if !c.IsExpired() {
		awsenv.Forget(c.provider)
	}
	v, err := c.provider.Retrieve(context.Background())
	if err != nil {
		return credentials.Value{}, remote.NoCredentials(err)
	}
	c.last = v
	return credentials.Value{
		AccessKeyID: v.AccessKeyID, SecretAccessKey: v.SecretAccessKey, SessionToken: v.SessionToken,
		SignerType: credentials.SignatureV4,
	}, nil
}
