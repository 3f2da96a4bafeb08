package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

// needle ends the single line, and is nowhere else in it.
const needle = " Pannier-Needle-42"

// repeated returns as many whole copies of text as fit in size bytes.
func repeated(text []byte, size int64) io.Reader {
	copies := make([]io.Reader, size/int64(len(text)))
	for i := range copies {
		copies[i] = bytes.NewReader(text)
	}
	return io.MultiReader(copies...)
}

func measureMemory(b *bench) {
	b.section("commands on "+mebibytes(float64(b.hugeBytes)), "Each command runs once, and streams through a pipe. "+
		"The text is the log repeated, which helps nothing: each chunk is compressed alone. GNU time gives the peak of the command's largest process.")
	b.header("step", "time", "peak resident memory")
	b.memoryOfSpills()
	b.memoryOfLogs()
}

func (b *bench) memoryOfSpills() {
	run := b.watchedCommand()
	save := func(what string, in io.Reader) string {
		var notice strings.Builder
		run("spill "+what, in, &notice, "spill")
		return string(spill.FindLocators(notice.String())[0])
	}
	answer := func(step, want string, args ...string) {
		var got bytes.Buffer
		run(step, nil, &got, args...)
		b.must(sameBytes(got.Bytes(), []byte(want)))
	}
	text := b.log().text
	for _, source := range []struct {
		name string
		io.Reader
	}{
		{"text", repeated(text, b.hugeBytes)},
		{"random bytes", io.LimitReader(rand.NewChaCha8([32]byte{}), b.hugeBytes)},
	} {
		in, out := sha256.New(), sha256.New()
		run("cat "+source.name, nil, out, "cat", save(source.name, io.TeeReader(source, in)))
		b.must(sameBytes(out.Sum(nil), in.Sum(nil)))
	}

	ending := func(text []byte, last string) io.Reader {
		return io.MultiReader(repeated(text, b.hugeBytes-int64(len(last))), strings.NewReader(last))
	}
	line := save("one line", ending(bytes.ReplaceAll(text, newline, []byte(" ")), needle))
	answer("grep one line to its end", needle[1:]+"\n", "grep", "-io", `pannier-needle-\d+`, line)
	records := save("JSON Lines", ending(testtext.Records(1<<20, 1), `{"needle":42}`))
	answer("query JSON Lines", "42\n", "query", ".needle // empty", records)
}

// memoryOfLogs stows two session logs and restores them. The first has a screenshot
// in every 200 turns, and the second has the most values that its size can hold.
func (b *bench) memoryOfLogs() {
	run := b.watchedCommand()
	for _, log := range []struct {
		name  string
		lines []byte
		size  int64
	}{
		{"a session's log", sessionLog(), b.hugeBytes / 3},
		{"empty objects", bytes.Repeat([]byte("{}\n"), 1<<16), b.hugeBytes / 11},
	} {
		stowed, err := os.Create(filepath.Join(b.t.TempDir(), "stowed.jsonl"))
		b.must(err)
		in, out := sha256.New(), sha256.New()
		run("stow "+log.name, io.TeeReader(repeated(log.lines, log.size), in), stowed, "stow")
		b.must(stowed.Close())
		run("restore "+log.name, nil, out, "restore", stowed.Name())
		b.must(sameBytes(out.Sum(nil), in.Sum(nil)))
	}
}

// sessionLog returns JSON Lines with 200 tool results and a screenshot.
func sessionLog() (lines []byte) {
	for i := range 200 {
		lines = fmt.Appendf(lines, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"%d","content":%s}]}`+"\n",
			i, quote(string(testtext.Log(2000, uint64(i)))))
	}
	return fmt.Appendf(lines, `{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":%s}}]}`+"\n",
		quote(testimage.PNG(640, 400, 1)))
}

// watchedCommand returns a function that runs the command on a new bucket, and
// reports its time and memory. GNU time starts it, because Linux would count this
// program's own memory in the peak of a direct child.
func (b *bench) watchedCommand() func(step string, in io.Reader, out io.Writer, args ...string) {
	store, peakFile := b.server.URL("s3", b.server.Bucket(b.t)), filepath.Join(b.t.TempDir(), "peak")
	return func(step string, in io.Reader, out io.Writer, args ...string) {
		var stderr bytes.Buffer
		args = append([]string{"--format=%M", "--output=" + peakFile, b.command(), "--store", store}, args...)
		cmd := exec.CommandContext(b.ctx, testserver.Need(b.t, "time"), args...)
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.server.Env(), in, out, &stderr
		start := time.Now()
		if err := cmd.Run(); err != nil {
			b.must(fmt.Errorf("%s: %w: %s", step, err, &stderr))
		}
		elapsed := time.Since(start)
		peak, err := os.ReadFile(peakFile)
		b.must(err)
		kib, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
		b.must(err)
		b.line(step, milliseconds(elapsed.Seconds()), mebibytes(kib*1024))
		network{bench: b, name: "loopback"}.find(step+": peak resident memory", exactly(kib*1024), mebibytes, atMost(100<<20))
	}
}
