package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/pannier/pannier/internal/testing/testtext"
)

// needle ends the single line, and is nowhere else in it.
const needle = " Pannier-Needle-42"

// repeated returns size bytes of text, over and over.
func repeated(text []byte, size int64) io.Reader {
	copies := make([]io.Reader, size/int64(len(text))+1)
	for i := range copies {
		copies[i] = bytes.NewReader(text)
	}
	return io.LimitReader(io.MultiReader(copies...), size)
}

func measureMemory(b *bench) {
	title := "a spill of " + mebibytes(float64(b.hugeBytes))
	if runtime.GOOS != "linux" {
		b.section(title, "Not measured: this row needs Linux.")
		return
	}
	b.section(title, "Each step runs once, in a process of its own, and streams through a pipe. "+
		"The text is the log repeated, which helps nothing: each chunk is compressed alone.")
	b.header("step", "time", "requests", "sent", "received", "peak resident memory")
	bucket, text := b.server.Bucket(b.t), b.log().text

	for _, source := range []struct {
		name string
		io.Reader
	}{
		{"text", repeated(text, b.hugeBytes)},
		{"random bytes", io.LimitReader(rand.NewChaCha8([32]byte{}), b.hugeBytes)},
	} {
		in, out := sha256.New(), sha256.New()
		saved := b.inChild("save "+source.name, job{Bucket: bucket}, io.TeeReader(source, in), nil)
		b.inChild("read "+source.name, job{Bucket: bucket, Locator: saved.Locator}, nil, out)
		b.must(sameBytes(out.Sum(nil), in.Sum(nil)))
	}

	line := repeated(bytes.ReplaceAll(text, newline, []byte(" ")), b.hugeBytes-int64(len(needle)))
	saved := b.inChild("save one line", job{Bucket: bucket}, io.MultiReader(line, strings.NewReader(needle)), nil)
	var found strings.Builder
	b.inChild("search one line to its end", job{Bucket: bucket, Locator: saved.Locator, Pattern: `(?i)pannier-needle-\d+`}, nil, &found)
	if !strings.HasSuffix(found.String(), needle+"\n") {
		b.must(fmt.Errorf("the search found %q", found.String()))
	}

	records := testtext.Records(1<<20, 1)
	records = records[:bytes.LastIndexByte(records, '\n')+1]
	all := repeated(records, b.hugeBytes/int64(len(records))*int64(len(records)))
	saved = b.inChild("save JSON Lines", job{Bucket: bucket}, io.MultiReader(all, strings.NewReader(`{"needle":42}`)), nil)
	found.Reset()
	b.inChild("filter JSON Lines with jq", job{Bucket: bucket, Locator: saved.Locator, Query: `.needle // empty`}, nil, &found)
	b.must(sameBytes([]byte(found.String()), []byte("42\n")))
}

// inChild has a new process do a job, and reports what that cost.
func (b *bench) inChild(step string, j job, in io.Reader, out io.Writer) receipt {
	program, err := os.Executable()
	b.must(err)
	j.Endpoint = b.server.Endpoint
	encoded, err := json.Marshal(j)
	b.must(err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, program)
	cmd.Env = append(os.Environ(), jobVariable+"="+string(encoded))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.must(fmt.Errorf("%s: %w: %s", step, err, &stderr))
	}
	elapsed := time.Since(start)
	var r receipt
	b.must(json.Unmarshal(stderr.Bytes(), &r))
	b.line(step, milliseconds(elapsed.Seconds()), count(float64(r.Traffic.Requests)),
		size(float64(r.Traffic.Sent)), size(float64(r.Traffic.Received)), mebibytes(float64(r.Resident)))
	network{bench: b, name: "loopback"}.find(step+": peak resident memory", exactly(float64(r.Resident)), mebibytes, atMost(96<<20))
	return r
}
