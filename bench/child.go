package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"syscall"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/query"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/s3"
)

// jobVariable holds a job as JSON, and makes this program a child that does it.
const jobVariable = "PANNIER_BENCH_JOB"

// A job saves its input if it has no locator. Otherwise it writes the spill, or
// the lines that match a pattern, or the results of a jq query, to its output.
type job struct {
	Endpoint, Bucket string
	Locator          spill.Locator
	Pattern, Query   string
}

// A receipt is what a child writes to its standard error when it is done.
type receipt struct {
	Traffic  traffic
	Locator  spill.Locator
	Resident int64 // the peak, in bytes
}

func runIfChild() {
	encoded, isChild := os.LookupEnv(jobVariable)
	if !isChild {
		return
	}
	var j job
	var m meter
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		log.Fatal(err)
	}
	loc, jobErr := j.do(context.Background(), &m)
	resident, err := peakResident()
	if err := errors.Join(jobErr, err); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stderr).Encode(receipt{m.take(), loc, resident}); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func (j job) do(ctx context.Context, m *meter) (spill.Locator, error) {
	backend, err := s3.New(ctx, s3.Config{Bucket: j.Bucket, Client: m.sdk(&testserver.Server{Endpoint: j.Endpoint})})
	if err != nil {
		return "", err
	}
	node, err := pannier.New(backend, pannier.Options{})
	if err != nil {
		return "", err
	}
	scope, err := spill.NewScope(session)
	if err != nil {
		return "", err
	}
	switch {
	case j.Locator == "":
		ref, err := node.Spills().Save(ctx, session, os.Stdin)
		return ref.Locator, err
	case j.Pattern != "":
		result, err := node.Spills().Search(ctx, scope, j.Locator, spill.Query{Pattern: j.Pattern})
		for _, line := range result.Lines {
			fmt.Println(line.Text)
		}
		return j.Locator, err
	case j.Query != "":
		_, err := query.New(node.Spills(), query.Limits{}).Run(ctx, os.Stdout, scope, j.Locator, query.Request{Expression: j.Query})
		return j.Locator, err
	}
	r, err := node.Spills().Read(ctx, scope, j.Locator)
	if err != nil {
		return "", err
	}
	defer r.Close()
	_, err = io.Copy(os.Stdout, r)
	return j.Locator, err
}

// peakResident adds this process's peak to that of a query's process, if it
// started one. Its own comes from /proc, because the figure in a process's rusage
// starts from its parent's peak. For the query that is an overestimate.
func peakResident() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	var children syscall.Rusage
	err = errors.Join(err, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children))
	return (kibibytes + children.Maxrss) << 10, err
}
