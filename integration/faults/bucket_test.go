//go:build linux

package faults_test

import (
	"bytes"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
)

func bucketFleet(t *testing.T, s *testserver.Server) (f *fleet, bucket string) {
	s.Setenv(t)
	bucket = s.Bucket(t)
	client := s.Client()
	return newFleet(t, s.Backend(t, bucket), func(key string, data []byte, written time.Time) {
		_, err := client.PutObject(t.Context(), &awss3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)},
			awss3.WithAPIOptions(smithyhttp.SetHeaderValue("X-Minio-Source-Mtime", written.UTC().Format(time.RFC3339))))
		must(t, err)
	}), bucket
}

// runThroughProxy runs nodes on both S3 backends behind a proxy, until each of
// its faults has struck.
func runThroughProxy(t *testing.T, s *testserver.Server, p plan) *fleet {
	f, bucket := bucketFleet(t, s)
	front := newProxy(t, s, f.journal, f.seed)
	p.missing = front.unfired
	// Any call may run out of attempts.
	f.outage(errcode.StoreUnavailable, func() {
		f.start(site{"s3", front.URL, bucket}, site{"minio", front.URL, bucket})
		f.run(p)
	})
	front.Close() // this waits for the late requests to land
	fired, served := front.tally()
	t.Logf("faults in %d requests: %v", served, fired)
	return f
}

func TestFleetOnFailingBucket(t *testing.T) {
	testserver.Slow(t, "it runs a fleet of processes")
	s := testserver.MinIO(t)
	restarts := 0
	f := runThroughProxy(t, s, plan{calls: 400, kills: true, trouble: func() {
		s.Kill()
		s.Restart()
		restarts++
	}})
	if t.Logf("MinIO was killed %d times", restarts); restarts == 0 {
		t.Error("MinIO was never killed")
	}
	f.check()
}
