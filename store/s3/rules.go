package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"net/http"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/internal/s3/remote"
)

// GetRules takes the reply's text before the SDK turns it into its own types.
func (d *driver) GetRules(ctx context.Context) (remote.RuleConfig, error) {
	var text []byte
	take := middleware.DeserializeMiddlewareFunc("PannierTakeRules", func(
		ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		if reply, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil && reply.StatusCode == http.StatusOK {
			defer reply.Body.Close()
			text, err = io.ReadAll(io.LimitReader(reply.Body, remote.MaxRulesSize))
			reply.Body = io.NopCloser(bytes.NewReader([]byte("<LifecycleConfiguration/>")))
		}
		return out, metadata, err
	})
	out, err := d.client.GetBucketLifecycleConfiguration(ctx, &awss3.GetBucketLifecycleConfigurationInput{Bucket: &d.bucket}, singleRequest,
		awss3.WithAPIOptions(func(s *middleware.Stack) error { return s.Deserialize.Add(take, middleware.After) }))
	if err != nil {
		return remote.RuleConfig{}, refused(err)
	}
	return remote.RuleConfig{XML: text, MinimumSize: string(out.TransitionDefaultMinimumObjectSize)}, nil
}

// PutRules sends the text as it is, with the checksum that every server knows.
func (d *driver) PutRules(ctx context.Context, c remote.RuleConfig) error {
	give := middleware.SerializeMiddlewareFunc("PannierGiveRules", func(
		ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler,
	) (_ middleware.SerializeOutput, _ middleware.Metadata, err error) {
		if req, ok := in.Request.(*smithyhttp.Request); ok {
			sum := md5.Sum(c.XML)
			req.Header.Set("Content-MD5", base64.StdEncoding.EncodeToString(sum[:]))
			req.Header.Set("Content-Type", "application/xml")
			if in.Request, err = req.SetStream(bytes.NewReader(c.XML)); err != nil {
				return middleware.SerializeOutput{}, middleware.Metadata{}, err
			}
		}
		return next.HandleSerialize(ctx, in)
	})
	in := &awss3.PutBucketLifecycleConfigurationInput{
		Bucket: &d.bucket, TransitionDefaultMinimumObjectSize: types.TransitionDefaultMinimumObjectSize(c.MinimumSize),
	}
	_, err := d.client.PutBucketLifecycleConfiguration(ctx, in, singleRequest,
		awss3.WithAPIOptions(func(s *middleware.Stack) error { return s.Serialize.Add(give, middleware.After) }))
	return refused(err)
}

func (d *driver) DeleteRules(ctx context.Context) error {
	_, err := d.client.DeleteBucketLifecycle(ctx, &awss3.DeleteBucketLifecycleInput{Bucket: &d.bucket}, singleRequest)
	return refused(err)
}

func (d *driver) GetVersioning(ctx context.Context) (string, error) {
	out, err := d.client.GetBucketVersioning(ctx, &awss3.GetBucketVersioningInput{Bucket: &d.bucket}, singleRequest)
	if err != nil {
		return "", refused(err)
	}
	return string(out.Status), nil
}
