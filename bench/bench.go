package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/klauspost/cpuid/v2"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// Every contender uses Pannier's keys, so that the server does the same work for each.
const tenant = layout.Tenant("default")

// settings size a run.
type settings struct {
	rounds  int
	atLeast time.Duration
	delay   time.Duration

	imageDir         string
	imageSide        int // of generated images
	logFile          string
	logBytes         int // of the log that is made if there is no file
	hugeBytes        int64
	conversationFile string
}

// A bench is one run: a server, the inputs, and what has been found so far.
type bench struct {
	settings
	t      testing.TB
	ctx    context.Context
	out    io.Writer
	server *testserver.Server
	admin  *awss3.Client // sets up and checks, outside the measurements
	meter  *meter

	images  func() imageSet
	log     func() longLog
	command func() string // the path of a new build of pannier

	row      string
	findings []finding
}

func newBench(t testing.TB, s settings, out io.Writer) *bench {
	b := &bench{settings: s, t: t, ctx: t.Context(), out: out, meter: &meter{}}
	b.server = testserver.MinIO(t)
	b.admin = b.server.Client()
	b.images, b.log, b.command = sync.OnceValue(b.loadImages), sync.OnceValue(b.loadLog), sync.OnceValue(b.buildCommand)
	t.Cleanup(b.meter.close)
	return b
}

func (b *bench) run(chosen []row) {
	start := time.Now()
	fmt.Fprintf(b.out, "# Pannier benchmarks\n\n%s on %s/%s, with %d cores that MinIO shares: %s (SHA instructions: %t). "+
		"Figures are medians, with quartiles in brackets.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0),
		cpuid.CPU.BrandName, cpuid.CPU.AnyOf(cpuid.SHA, cpuid.SHA2))
	for _, r := range chosen {
		b.row = r.name
		r.run(b)
	}
	b.printFindings()
	fmt.Fprintf(b.out, "\nThe run took %s.\n", time.Since(start).Round(time.Second))
}

func (b *bench) buildCommand() string {
	command := filepath.Join(b.t.TempDir(), "pannier")
	b.goTool("build", "-o", command, "./cmd/pannier")
	return command
}

func (b *bench) must(err error) {
	if err != nil {
		b.t.Helper()
		b.t.Fatalf("%s: %v", b.row, err)
	}
}

// An object is what a key should hold.
type object struct {
	key  string
	data []byte
}

// stored returns a key's bytes.
func (b *bench) stored(bucket, key string) ([]byte, error) {
	var buf bytes.Buffer
	err := sdkClient{b.admin, bucket}.copyTo(b.ctx, &buf, key)
	return buf.Bytes(), err
}

// take checks that the bucket holds the objects, and deletes them, so that
// they are new to whoever comes next.
func (b *bench) take(bucket string, objects ...object) error {
	for _, o := range objects {
		got, err := b.stored(bucket, o.key)
		if err != nil {
			return err
		}
		if err := sameBytes(got, o.data); err != nil {
			return err
		}
		if err := b.remove(bucket, o.key); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) remove(bucket, key string) error {
	_, err := b.admin.DeleteObject(b.ctx, &awss3.DeleteObjectInput{Bucket: &bucket, Key: &key})
	return err
}

func sameBytes(got, want []byte) error {
	if !bytes.Equal(got, want) {
		return fmt.Errorf("the result's %d bytes are not the %d expected", len(got), len(want))
	}
	return nil
}
