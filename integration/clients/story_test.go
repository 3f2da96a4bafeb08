package clients

import (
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

	// screenshot is the size at which the model should get the screenshot of
	// 400x10000 pixels. Anthropic refuses a side over 8,000.
	screenshot string
}

// play has a user send a photo and ask why a build fails. Then a second process,
// which has only the saved history and the other replica, is asked again.
func (f fleet) play(t *testing.T, h host) {
	first, second := t.TempDir(), t.TempDir()
	for name, data := range map[string][]byte{
		"photo.jpg": testimage.JPEG(1200, 900, 1), "screenshot.png": testimage.PNG(400, 10_000, 2), "build.sh": []byte(failingBuild),
	} {
		check(t, os.WriteFile(filepath.Join(first, name), data, 0o600))
	}
	check(t, os.Mkdir(filepath.Join(first, "history"), 0o700))
	answer := "I see 2 images (1200x900, " + h.screenshot + "). The build failed with: main.c:7: error: expected ;"
	ask := func(dir, replica string, args []string, wantCalls ...string) {
		env := slices.Concat(f.env(t), h.env, []string{"PANNIER_URL=" + replica})
		out := run(t, dir, env, slices.Concat(h.command, args)...)
		lines := strings.Split(strings.TrimSpace(out), "\n")
		last := len(lines) - 1
		if lines[last] != answer || !slices.EqualFunc(lines[:last], wantCalls, strings.HasPrefix) {
			t.Fatalf("asked %q, the host printed:\n%s\nwant calls of %v, and then:\n%s", args[0], out, wantCalls, answer)
		}
	}

	ask(first, f.replicas[0], []string{"Why does the build fail?", "photo.jpg"}, "screenshot", "build", "grep_spill")
	history := filepath.Join(second, "history")
	check(t, os.Rename(filepath.Join(first, "history"), history))
	ask(second, f.replicas[1], []string{"Show me that error again."}, "grep_spill")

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
