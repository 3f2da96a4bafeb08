package clients

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
)

const (
	maxHistoryBytes = 20_000
	maxPannierLines = 15

	// failingBuild prints 5.4 MB. Its error is in the middle, where no notice need show it.
	failingBuild = `seq 400000; echo "main.c:7: error: expected ;"; seq 400000; exit 1`
	cause        = "The build failed with: main.c:7: error: expected ;"
)

var (
	firstQuestion  = []string{"Why does the build fail?", "photo.jpg"}
	secondQuestion = []string{"Show me that error again."}
)

// A host is an example program, which is run as COMMAND QUESTION [PHOTO].
//
// Its tool "screenshot" returns the file screenshot.png, and its tool "build" runs
// "sh build.sh". It saves the conversation in the folder "history", and resumes
// from there. All these are in its working folder. It prints a line that starts
// with the tool's name for each call, and then the model's answer.
type host struct {
	command []string
	sources []string // all the example's source files
	env     []string // added to the fleet's
	version string   // what its SDK needs after Anthropic's address

	// screenshot is the size at which the model should get the screenshot of
	// 400x10000 pixels. For Anthropic, a side has at most 2,000.
	screenshot string
}

// A story is one conversation with a host, in a folder that has what its tools need.
type story struct {
	fleet
	host  host
	judge *judge
	dir   string
	seen  string // what the model says of the images
}

func (f fleet) newStory(t *testing.T, h host) *story {
	s := &story{fleet: f, host: h, judge: f.newJudge(t), dir: t.TempDir(), seen: "I see 2 images (1200x900, " + h.screenshot + "). "}
	// Each story has its own output, so that the store holds none of it beforehand.
	build := "echo " + rand.Text() + "; " + failingBuild
	for name, data := range map[string][]byte{
		"photo.jpg": testimage.JPEG(1200, 900, 1), "screenshot.png": testimage.PNG(400, 10_000, 2), "build.sh": []byte(build),
	} {
		check(t, os.WriteFile(filepath.Join(s.dir, name), data, 0o600))
	}
	return s
}

// ask runs the host on a replica, and checks its calls, its answer, and that its requests only grew.
func (s *story) ask(t *testing.T, replica int, args []string, finding string, wantCalls ...string) {
	t.Helper()
	env := slices.Concat(s.env(t), s.host.env, []string{
		"PANNIER_URL=" + s.replicas[replica], "ANTHROPIC_BASE_URL=" + s.judge.url + s.host.version, "OPENAI_BASE_URL=" + s.judge.url + "/v1",
	})
	out := run(t, s.dir, env, slices.Concat(s.host.command, args)...)
	lines := strings.Split(strings.TrimSpace(out), "\n")
	last := len(lines) - 1
	if !strings.HasPrefix(lines[last], s.seen+finding) || !slices.EqualFunc(lines[:last], wantCalls, strings.HasPrefix) {
		t.Fatalf("asked %q, the host printed:\n%s\nwant calls of %v, and then:\n%s", args[0], out, wantCalls, s.seen+finding)
	}
	if got, want := s.judge.take(), (tally{accepted: len(lines)}); got != want {
		t.Errorf("asked %q, the requests were %+v; want %+v", args[0], got, want)
	}
}

// playOutage has the first question asked while the store is down. The turns go on, and
// once the store is back the model can search the output that could not be saved.
func (f fleet) playOutage(t *testing.T, h host) {
	s := f.newStory(t, h)
	f.minio.Kill()
	func() {
		defer f.minio.Restart()
		s.ask(t, 0, firstQuestion, "", "screenshot", "build", "grep_spill")
	}()
	s.ask(t, 1, secondQuestion, cause, "grep_spill")

	// Stowing again mends a log of JSON Lines, and the conversation goes on from it.
	logs, err := filepath.Glob(filepath.Join(s.dir, "history", "*.jsonl"))
	check(t, err)
	for _, log := range logs {
		stowed := run(t, s.dir, f.storeEnv, f.program, "stow", "--ns", "demo", log)
		if len(stowed) >= maxHistoryBytes {
			t.Errorf("stowed again, the log has %d bytes", len(stowed))
		}
		check(t, os.WriteFile(log, []byte(stowed), 0o600))
		s.ask(t, 1, secondQuestion, cause, "grep_spill")
	}
}

// play has a user send a photo and ask why a build fails. Then a second process,
// which has only the saved history and the other replica, is asked again.
func (f fleet) play(t *testing.T, h host) {
	s, second := f.newStory(t, h), t.TempDir()
	s.ask(t, 0, firstQuestion, cause, "screenshot", "build", "grep_spill")
	history := filepath.Join(second, "history")
	check(t, os.Rename(filepath.Join(s.dir, "history"), history))
	s.dir = second
	s.ask(t, 1, secondQuestion, cause, "grep_spill")

	size := folderSize(t, history)
	if size >= maxHistoryBytes {
		t.Errorf("the saved history has %d bytes, and should have under %d", size, maxHistoryBytes)
	}
	var lines []string
	for _, path := range h.sources {
		source, err := os.ReadFile(path)
		check(t, err)
		lines = append(lines, pannierLines(string(source))...)
	}
	t.Logf("the saved history has %d bytes, and %d lines concern Pannier:\n%s", size, len(lines), strings.Join(lines, "\n"))
	if len(lines) == 0 || len(lines) > maxPannierLines {
		t.Errorf("%d lines concern Pannier, and from 1 to %d should", len(lines), maxPannierLines)
	}
}

func folderSize(t *testing.T, dir string) (size int64) {
	check(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}
