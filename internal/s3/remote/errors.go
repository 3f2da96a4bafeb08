package remote

import (
	"crypto/tls"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// ErrNotS3 reports a reply that no S3 server would give.
var ErrNotS3 = errcode.New(errcode.StoreMisconfigured,
	"the endpoint does not answer as an S3 server does; check its address and port")

// ErrBucketInEndpoint reports an endpoint that already leads to the bucket, so
// that requests name the bucket twice.
var ErrBucketInEndpoint = errcode.New(errcode.StoreMisconfigured,
	"the endpoint leads to the bucket, not to the server; take the bucket's name out of the endpoint")

// regionName matches what may be repeated to the user as a region.
var regionName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// NoCredentials reports a failure to get credentials to sign with.
func NoCredentials(cause error) error {
	// The errors of STS and of the container and instance services have these methods.
	var service Refusal
	if reply, ok := errors.AsType[interface {
		error
		HTTPStatusCode() int
	}](cause); ok {
		service.Status = reply.HTTPStatusCode()
	}
	if reply, ok := errors.AsType[interface {
		error
		ErrorCode() string
	}](cause); ok {
		service.Code = reply.ErrorCode()
	}
	if service.transient() {
		return errcode.Wrap(errcode.StoreUnavailable, cause, "the service that issues this node's credentials is failing; try again")
	}
	return errcode.Wrap(errcode.StoreDenied, cause,
		"no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the node a role")
}

// permanentError returns what a failed attempt means to the caller, or nil if another
// attempt may succeed.
func permanentError(err error) error {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return coded
	}
	if errors.Is(err, store.ErrExists) {
		return err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	r := refusal(err)
	switch {
	case untrusted:
		return errcode.Wrap(errcode.StoreMisconfigured, err,
			"the endpoint's certificate is not trusted; name its authority's file in AWS_CA_BUNDLE")
	case errors.Is(err, http.ErrSchemeMismatch):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the endpoint does not speak TLS; give it as http://")
	case r.Status == 0, r.transient():
		return nil
	case r.is(noSuchKey):
		return store.ErrNotFound
	case r.is("NoSuchBucket"):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the bucket does not exist; create it, or correct the store URL")
	case r.is("RequestTimeTooSkewed"):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "this node's clock is too far from the server's; set it right")
	case r.full():
		return errcode.Wrap(errcode.StoreUnavailable, err, "the store is full or over its quota; free some space and try again")
	case r.is("InvalidObjectState"):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the object has been archived; restore it, and keep the bucket's transition rules off the store")
	case r.is("SecondLevelDomainForbidden", "PathStyleDomainForbidden"):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the provider wants the bucket's name in the host name; add path-style=false to the store URL")
	case r.badSignature():
		return errcode.Wrap(errcode.StoreDenied, err,
			"the store rejected the request's signature; check the credentials, and that no proxy changes the Host header")
	case r.Status == http.StatusForbidden, r.badCredentials():
		return errcode.Wrap(errcode.StoreDenied, err, "the store refused the request; check the credentials and their permissions")
	case strings.HasPrefix(strings.ToUpper(r.Code), "KMS"):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the store cannot use the KMS key; check that it exists, is enabled and is in the bucket's region")
	case r.Status == http.StatusRequestEntityTooLarge, r.is("EntityTooLarge"):
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the store, or a proxy before it, takes no object this large; raise its limit on request bodies")
	case r.Status == http.StatusMovedPermanently, r.Status == http.StatusTemporaryRedirect,
		r.is("AuthorizationHeaderMalformed", "InvalidRegion", "IllegalLocationConstraintException"):
		if len(r.Region) <= 40 && regionName.MatchString(r.Region) {
			return errcode.Wrap(errcode.StoreMisconfigured, err, "the bucket is in another region; put region=%s in the store URL", r.Region)
		}
		return errcode.Wrap(errcode.StoreMisconfigured, err, "the bucket is in another region; correct the store URL's region")
	}
	return errcode.Wrap(errcode.StoreMisconfigured, err,
		"the store rejected the request with status %d; check the endpoint, region and bucket, or run `pannier doctor`", r.Status)
}
