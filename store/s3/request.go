package s3

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/internal/s3/remote"
)

// The functions in this file are options for one call of the SDK, so they leave
// a caller's own client as it was.

// singleRequest makes a call one request that any provider accepts. The SDK's
// automatic checksums are off because over TLS they go as aws-chunked trailers,
// which several providers reject or store as part of the object.
func singleRequest(o *awss3.Options) {
	o.Retryer = aws.NopRetryer{}
	o.RetryMaxAttempts = 0
	// Writers judge ages by their own clock, so a wrong one must keep failing.
	o.DisableClockSkewCorrection = true
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	withUnsignedAcceptEncoding(o)
	if provider := o.Credentials; provider != nil {
		o.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			creds, err := provider.Retrieve(ctx)
			if err != nil {
				return creds, remote.NoCredentials(err)
			}
			return creds, nil
		})
	}
}

// withUnsignedAcceptEncoding sets Accept-Encoding after the request is signed,
// where the SDK would set it before. Google's front end and Cloudflare's proxy
// rewrite that header, which would spoil the signature.
func withUnsignedAcceptEncoding(o *awss3.Options) {
	o.APIOptions = append(o.APIOptions, func(s *middleware.Stack) error {
		_, _ = s.Finalize.Remove("DisableAcceptEncodingGzip") // the caller may have removed it already
		return nil
	})
	client := o.HTTPClient
	o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
		r.Header.Set("Accept-Encoding", "identity")
		return client.Do(r)
	})
}

// forUpload hands the signer the body's digest, which saves it a pass over the
// body and has the server check it. It also gives the request a protocol
// version: without one, net/http sends "Expect: 100-continue" but does not
// wait, and an early 412 shows as a broken pipe.
func forUpload(sha256Hex string) func(*awss3.Options) {
	prepare := middleware.BuildMiddlewareFunc("PannierPrepare", func(
		ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler,
	) (middleware.BuildOutput, middleware.Metadata, error) {
		if req, ok := in.Request.(*smithyhttp.Request); ok {
			req.Proto, req.ProtoMajor, req.ProtoMinor = "HTTP/1.1", 1, 1
		}
		return next.HandleBuild(v4.SetPayloadHash(ctx, sha256Hex), in)
	})
	return awss3.WithAPIOptions(func(s *middleware.Stack) error { return s.Build.Add(prepare, middleware.After) })
}
