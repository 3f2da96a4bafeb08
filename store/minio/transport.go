package minio

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"

	"github.com/pannier/pannier/internal/s3/remote"
)

// replyChecker looks at replies for what minio-go does not pass on.
type replyChecker struct{ next http.RoundTripper }

func (c replyChecker) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := c.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	switch reply.StatusCode {
	case http.StatusOK:
		if r.URL.Query().Has("list-type") {
			return checkListing(reply)
		}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		// The errors of minio-go leave out the Retry-After header.
		if reply.Header.Get("Retry-After") != "" {
			return nil, remote.ReadRefusal(reply)
		}
	}
	return reply, nil
}

// checkListing fails a listing whose reply is some other document, such as a
// proxy's web page. minio-go would take it for an empty bucket.
func checkListing(reply *http.Response) (*http.Response, error) {
	body, err := io.ReadAll(reply.Body)
	reply.Body.Close()
	if err != nil {
		return nil, err
	}
	var listing struct{ IsTruncated *bool }
	if xml.Unmarshal(body, &listing) == nil && listing.IsTruncated == nil {
		return nil, remote.ErrNotS3
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}
