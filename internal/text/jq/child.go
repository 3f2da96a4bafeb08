package jq

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/pannier/pannier/errcode"
)

func init() {
	if os.Getenv(childVariable) != "" {
		runChild()
	}
}

// With little live memory the collector would run every few records. The ballast
// makes it wait, and takes no memory itself, since it is never touched.
var ballast []byte //nolint:unused // it only has to stay reachable

// runChild does the job on stdin, and never returns.
func runChild() {
	runtime.GOMAXPROCS(2) // one for the query, and one for the watchdog and the collector
	fmt.Print(marker)
	stdin := bufio.NewReaderSize(os.Stdin, 64<<10)
	line, _ := stdin.ReadBytes('\n')
	var job Job
	if json.Unmarshal(line, &job) != nil {
		fmt.Fprintf(os.Stderr, "%s is only for the process that runs a query; unset it\n", childVariable)
		os.Exit(1)
	}
	ballast = make([]byte, min(12<<20, job.Memory/16))
	meter := newMeter(job, stdin, os.Stdout)
	out := newOutput(meter, job)
	ended := make(chan error)
	go func() { ended <- evaluate(job, meter, out) }()
	go func() { ended <- meter.watch() }()

	err := <-ended
	r := report{Summary: out.finish()}
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		r.Code, r.Message = coded.Code, coded.Message
	}
	fmt.Fprint(os.Stderr, marker)
	_ = json.NewEncoder(os.Stderr).Encode(r) // if the parent is gone, nobody is left to tell
	os.Exit(0)
}
