package testserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/store/s3"
)

// The administrator of every test server. Garage takes keys of this shape only.
const (
	AccessKey = "GK7e577e577e577e577e577e57"
	SecretKey = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2"
)

// A Server is a running S3 server.
type Server struct {
	Endpoint  string
	CAFile    string // the certificate to trust, if the server speaks TLS
	Transport *http.Transport

	process *Process
	start   func() *Process
}

// At returns the server at an endpoint that the test has set up itself, such
// as a container or a proxy.
func At(t testing.TB, endpoint string) *Server {
	s := &Server{Endpoint: endpoint, Transport: &http.Transport{ExpectContinueTimeout: time.Second}}
	remote.TuneTransport(s.Transport)
	t.Cleanup(s.Transport.CloseIdleConnections)
	return s
}

// Kill ends the server's process with SIGKILL.
func (s *Server) Kill() { s.process.Kill() }

// Restart starts a killed server again, with the same address and data.
func (s *Server) Restart() { s.process = s.start() }

// Client returns an SDK client with the administrator's credentials.
func (s *Server) Client() *awss3.Client {
	return awss3.New(awss3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		HTTPClient:  &http.Client{Transport: s.Transport},
	})
}

// Ready returns nil once the server answers signed requests.
func (s *Server) Ready() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, err := s.Client().ListBuckets(ctx, nil, func(o *awss3.Options) { o.Retryer = aws.NopRetryer{} })
	return err
}

// Bucket creates a bucket with a new name.
func (s *Server) Bucket(t testing.TB) string {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text())
	if _, err := s.Client().CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: &name}); err != nil {
		t.Fatal(err)
	}
	return name
}

// Backend returns an AWS SDK backend for a bucket.
func (s *Server) Backend(t testing.TB, bucket string) *s3.Backend {
	t.Helper()
	b, err := s3.New(t.Context(), s3.Config{Bucket: bucket, Client: s.Client()})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// URL returns a store URL. The scheme is "s3" or "minio", and path is a bucket
// with or without a prefix.
func (s *Server) URL(scheme, path string) string {
	return fmt.Sprintf("%s://%s?endpoint=%s", scheme, path, url.QueryEscape(s.Endpoint))
}

// Env returns the variables that give a process the administrator's
// credentials and keep it from looking for any others.
func (s *Server) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true", "AWS_CA_BUNDLE=" + s.CAFile, "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Setenv puts [Server.Env] in the test's own environment.
func (s *Server) Setenv(t testing.TB) {
	for _, pair := range s.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}
