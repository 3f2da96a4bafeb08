// Package awsenv reads the AWS_* variables, profiles and roles, so that both
// S3 backends find credentials, region and trusted certificates in one way.
// It imports errcode, package remote and the AWS SDK without its S3 client.
package awsenv

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/remote"
)

// expiryWindow is how long before their expiry a role's credentials are replaced.
// Without it the SDK signs with them to the last moment, and they can expire
// while the request is on its way.
const expiryWindow = time.Minute

// Load returns the environment's configuration. It checks the endpoint, if there
// is one, but leaves it out of the result, where it would also become the
// endpoint of STS and the other credential services.
func Load(ctx context.Context, endpoint, region string) (aws.Config, error) {
	if endpoint != "" {
		if _, err := remote.ParseEndpoint(endpoint); err != nil {
			return aws.Config{}, err
		}
	}
	env, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(region),
		config.WithDefaultRegion("us-east-1"),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = expiryWindow }),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(remote.TuneTransport)))
	if err != nil {
		return env, errcode.Wrap(errcode.StoreMisconfigured, err, "the AWS_* variables or the AWS profile cannot be used")
	}
	return env, nil
}

// Forget makes a provider that caches its credentials fetch them anew.
func Forget(provider aws.CredentialsProvider) {
	if cache, ok := provider.(*aws.CredentialsCache); ok {
		cache.Invalidate()
	}
}

// Transport returns the transport of a configuration that [Load] made.
func Transport(env aws.Config) *http.Transport {
	return env.HTTPClient.(*awshttp.BuildableClient).GetTransport()
}
