//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/store/fs"
)

// These tests need real processes, so the test binary acts as the command when
// it is started under that name.
func init() {
	if filepath.Base(os.Args[0]) == "pannier" || len(os.Args) > 1 && os.Args[1] == "sweep" {
		main()
	}
}

// newRunShell is a shell with the command on its PATH.
func newRunShell(t *testing.T) shell {
	self, err := os.Executable()
	bin := t.TempDir()
	if err != nil || os.Symlink(self, filepath.Join(bin, "pannier")) != nil {
		t.Fatal("the test binary cannot be linked: ", err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("PANNIER_NS", "")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return newShell(t)
}

// script runs a line in sh, and returns its stdout and its status.
func (s shell) script(line string) (string, int) {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-c", line)
	out, _ := cmd.Output()
	return string(out), cmd.ProcessState.ExitCode()
}

// savedBy returns the text that a notice stands for.
func (s shell) savedBy(notice string) string {
	s.t.Helper()
	return s.ok("", "cat", regexp.MustCompile(`spill://[\w-]+/\w+`).FindString(notice))
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func TestRunPassesShortOutputAndTheStatus(t *testing.T) {
	sh := newRunShell(t)
	t.Setenv("PANNIER_STORE", "unused")
	sh.file("plain", []byte("not a program"))
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{`printf 'a\0\377\r' | pannier run -- cat`, "a\x00\xff\r", 0},
		{`pannier run echo --json '$HOME' '*'`, "--json $HOME *\n", 0},
		{`pannier run -- sh -c 'echo a; echo b >/dev/stderr; echo c; exit 3'`, "a\nb\nc\n", 3},
		{`pannier run --threshold 3 --charset utf-16 -- printf abc`, "abc", 0},
		{`pannier run --json -- sh -c 'echo a; exit 2'`, `{"status":2,"text":"a\n"}` + "\n", 2},
		{`pannier run -- sh -c 'echo a; kill -9 $$'`, "a\n", 137},
		{`trap '' HUP INT; pannier run -- sh -c 'kill -HUP $$; kill -INT $$; echo a'`, "a\n", 0},
		{`pannier run -- no-such-command`, "", 127},
		{`pannier run -- ./missing`, "", 127},
		{`pannier run -- ./plain`, "", 126},
		{`pannier run --charset klingon -- echo a`, "", 1},
		{`pannier run --ns 'a b' -- echo a`, "", 1},
		{`pannier run --head-percent 101 -- echo a`, "", 2},
	} {
		if got, status := sh.script(c.line); got != c.want || status != c.status {
			t.Errorf("%s: got %q, status %d", c.line, got, status)
		}
	}
	if exists("unused") {
		t.Error("the store was opened")
	}
}

func TestRunSavesBothStreamsInOrder(t *testing.T) {
	sh := newRunShell(t)
	var want strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&want, "out %d\nerr %d\n", i, i)
	}
	notice, status := sh.script(`pannier run -- sh -c 'i=0; while [ $i -lt 5000 ]; do echo out $i; echo err $i >&2; i=$((i+1)); done; exit 4'`)
	if status != 4 || len(notice) > 4096 || !strings.HasPrefix(notice, "[Exit status 4.") || sh.savedBy(notice) != want.String() {
		t.Errorf("status %d:\n%s", status, notice)
	}
}

func TestRunGivesCommandsThatWorkFromAnyShell(t *testing.T) {
	sh := newRunShell(t)
	for name, text := range map[string][]byte{
		"log": testtext.Log(60_000, 1), "records": testtext.Records(60_000, 1), "table": testtext.Table(60_000, 1),
	} {
		sh.file(name, []byte(strings.Replace(string(text), "card", "error", 1)+map[string]string{"log": "error: boom\n"}[name]))
		notice, _ := sh.script(`PANNIER_STORE="it's a store" PANNIER_TENANT=t PANNIER_NS=job pannier run cat ` + name)
		commands := regexp.MustCompile(`(?m)^pannier .*`).FindAllString(notice, -1)
		if len(commands) != 3 {
			t.Fatalf("got\n%s", notice)
		}
		for _, command := range commands {
			if out, status := sh.script("cd / && " + command); status != 0 || out == "" || len(out) > 16384 {
				t.Errorf("%s: status %d, %d bytes", command, status, len(out))
			}
		}
	}
}

func TestRunLetsTheCommandFinishWhenItCannotSave(t *testing.T) {
	sh := newRunShell(t)
	sh.file("not-a-folder", nil)
	const command = ` -- sh -c 'seq 200000 && echo finished && exit 5'`
	notice, status := sh.script("pannier run --store not-a-folder" + command)
	if status != 5 || !strings.Contains(notice, "could not be saved (STORE_MISCONFIGURED)") || !strings.Contains(notice, "200000\nfinished\n") || strings.Contains(notice, "spill://") {
		t.Errorf("with no store, status %d:\n%s", status, notice)
	}
	notice, status = sh.script("pannier run --max-spill-bytes 6" + command)
	if status != 5 || !strings.Contains(notice, "the last 1288898 were not kept") || !strings.Contains(notice, "\nfinished\n") || sh.savedBy(notice) != "1\n2\n3\n" {
		t.Errorf("over the limit, status %d:\n%s", status, notice)
	}
}

func TestRunPassesSignalsOnAndSavesWhatWasPrinted(t *testing.T) {
	sh := newRunShell(t)
	for sig, want := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGUSR1: 7} {
		ready, w, _ := os.Pipe()
		var notice strings.Builder
		cmd := exec.CommandContext(t.Context(), "pannier", "run", "sh", "-c", `trap 'exit 7' USR1; seq 20000; echo >&0; while :; do sleep 0.05; done`)
		cmd.Stdin, cmd.Stdout = w, &notice
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		w.Close()
		_, _ = bufio.NewReader(ready).ReadByte()
		_ = cmd.Process.Signal(sig)
		_ = cmd.Wait()
		ready.Close()
		if status := cmd.ProcessState.ExitCode(); status != want || !strings.HasSuffix(sh.savedBy(notice.String()), "\n20000\n") {
			t.Errorf("%v: status %d:\n%s", sig, status, &notice)
		}
	}
}

func TestRunNeitherWaitsForNorKillsABackgroundProcess(t *testing.T) {
	sh := newRunShell(t)
	const background = `(while [ ! -e stop ] && [ -e store ]; do echo tick; sleep 0.02; done; seq 100000 && touch survived) &`
	if err := os.Mkdir("store", 0o700); err != nil { // the loop also ends when the test's folder goes
		t.Fatal(err)
	}
	notice, status := sh.script(`pannier run -- sh -c 'seq 20000; ` + background + `'`)
	sh.file("stop", nil)
	eventually(t, func() bool { return exists("survived") })
	if status != 0 || !strings.Contains(notice, "still running") || !strings.Contains(sh.savedBy(notice), "\n20000\n") {
		t.Errorf("status %d:\n%s", status, notice)
	}
}

func TestCharsetConvertsBeforeStoring(t *testing.T) {
	sh := newRunShell(t)
	sh.file("a.csv", []byte("city,n\r\n\x93\x8c\x8b\x9e,1\r\n"))
	const want = "city,n\r\n東京,1\r\n"
	var files []attached
	if err := json.Unmarshal([]byte(sh.ok("", "attach", "--json", "--allow", "text/csv", "--charset", "shift_jis", "a.csv")), &files); err != nil {
		t.Fatal(err)
	}
	notice, _ := sh.script("pannier run --threshold 1 --charset shift_jis cat a.csv")
	for _, got := range []string{sh.ok("", "open", string(files[0].Ref.ID)), sh.savedBy(notice), sh.savedBy(sh.ok("", "spill", "--ns", "s", "--charset", "sjis", "a.csv"))} {
		if got != want {
			t.Errorf("got %q", got)
		}
	}
}

// expiredSpill saves a spill, makes it two days old, and returns its file.
func (s shell) expiredSpill(text string) string {
	files, _ := filepath.Glob("store/v1/spills/*/*/" + filepath.Base(s.spill(text)))
	s.age(files[0])
	return files[0]
}

func (s shell) age(file string) {
	if then := time.Now().Add(-48 * time.Hour); os.Chtimes(file, then, then) != nil {
		s.t.Fatal("cannot age ", file)
	}
}

func TestFolderWithAPolicyIsSweptOnceADay(t *testing.T) {
	sh := newRunShell(t)
	t.Setenv("PANNIER_STORE", "store")
	first := sh.expiredSpill("first")
	backend, _ := fs.New("store")
	if claimDailySweep(t.Context(), backend) != nil || exists("store/"+lastSweepKey) {
		t.Fatal("a sweep was claimed with no policy")
	}
	sh.file("store/v1/policy.json", []byte(`{"attachmentDays":1,"spillDays":1}`))

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		sweepDaily(ctx, backend)
	}()
	eventually(t, func() bool { return !exists(first) })
	stop()
	<-stopped

	sh.file("store/"+lastSweepKey, nil) // in case the sweep was stopped before its end
	if claimDailySweep(t.Context(), backend) != nil {
		t.Error("a second sweep was claimed on the same day")
	}
	second := sh.expiredSpill("second")
	sh.age("store/" + lastSweepKey)
	sh.script("pannier run seq 20000")
	eventually(t, func() bool { return !exists(second) })
}
