package s3

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/internal/s3/remote"
)

// Setting has the SDK address and sign the request. The SDK has no call for raw XML, so
// this starts from HeadBucket, which has no body, and fills in the rest before it is signed.
func (d *driver) Setting(ctx context.Context, method, name string, s remote.Setting) (got remote.Setting, err error) {
	fillIn := middleware.SerializeMiddlewareFunc("PannierSetting", func(
		ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler,
	) (_ middleware.SerializeOutput, _ middleware.Metadata, err error) {
		req := in.Request.(*smithyhttp.Request)
		req.Method, req.URL.RawQuery = method, name
		maps.Copy(req.Header, s.Header)
		if in.Request, err = req.SetStream(bytes.NewReader(s.XML)); err != nil {
			return middleware.SerializeOutput{}, middleware.Metadata{}, err
		}
		return next.HandleSerialize(ctx, in)
	})
	var replyErr error
	_, err = d.client.HeadBucket(ctx, &awss3.HeadBucketInput{Bucket: &d.bucket}, singleRequest, func(o *awss3.Options) {
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error { return stack.Serialize.Add(fillIn, middleware.After) })
		client := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			reply, err := client.Do(r)
			if err != nil {
				return nil, err
			}
			got, replyErr = remote.ReadSetting(reply)
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
	})
	return got, cmp.Or(err, replyErr)
}
