//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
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
		{`pannier run --ns '' -- echo a`, "", 2},
		{`pannier run --status 1 -- echo a`, "", 2},
		{`echo a | pannier run --status 3`, "a\n", 0},
		{`pannier run --redact echo DB_PASSWORD=hunter2hunter2`, "DB_PASSWORD=[REDACTED]\n", 0},
		{`pannier run --threshold 1 --success-threshold 4 echo abc`, "abc\n", 0},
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
	if status != 4 || len(notice) > 8000 || !strings.Contains(notice, "[Exit status 4.") || sh.savedBy(notice) != want.String() {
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
			if out, status := sh.script("cd / && " + command); status != 0 || out == "" || len(out) > 7000 {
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
	if status != 5 || !strings.Contains(notice, "could not be saved (STORE_MISCONFIGURED)") || !strings.Contains(notice, "200000\n200001:finished\n") || strings.Contains(notice, "spill://") {
		t.Errorf("with no store, status %d:\n%s", status, notice)
	}
	notice, status = sh.script("pannier run --max-spill-bytes 6" + command)
	if status != 5 || !strings.Contains(notice, "the last 1288898 were not kept") || !strings.Contains(notice, ":finished\n") || sh.savedBy(notice) != "1\n2\n3\n" {
		t.Errorf("over the limit, status %d:\n%s", status, notice)
	}
}

func TestRunFitsUnderTheCutsOfAgents(t *testing.T) {
	sh := newRunShell(t)
	sh.file("short", testtext.Log(9000, 1)[:8000])
	sh.file("long", testtext.Log(40_000, 1))
	if out, _ := sh.script("pannier run cat short"); len(out) != 8000 {
		t.Errorf("8,000 bytes became:\n%s", out)
	}
	notice, _ := sh.script("pannier run --success-threshold 50000 sh -c 'cat long; exit 3'")
	if filtered, status := sh.script("pannier run --status 3 < long"); filtered != notice || status != 0 || !strings.HasPrefix(notice, "[Exit status 3.") {
		t.Errorf("the command gave\n%s\nand the filter, with status %d,\n%s", notice, status, filtered)
	}
	if page, _ := sh.script("pannier run pannier read " + regexp.MustCompile(`spill://\w+/\w+`).FindString(notice)); len(page) < 16_000 {
		t.Errorf("a page was spilled again:\n%s", page)
	}
	// With no store, a notice would lose output that an agent might have shown.
	if out, _ := sh.script("pannier run --store short cat long"); out != sh.savedBy(notice) {
		t.Errorf("with no store, got\n%s", out)
	}
}

// startRun starts the run command in a process group of its own, and returns its stdout and stderr as one.
func startRun(t *testing.T, script string) (*exec.Cmd, *bufio.Reader) {
	r, w, _ := os.Pipe()
	defer w.Close()
	cmd := exec.Command("pannier", "run", "--threshold", "1000000", "sh", "-c", script)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = w, w, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		r.Close()
	})
	_ = r.SetReadDeadline(time.Now().Add(2 * time.Minute))
	return cmd, bufio.NewReader(r)
}

func TestRunShowsASlowCommandsProgressAndStillPrintsItExactly(t *testing.T) {
	newRunShell(t)
	const wait = `; until [ -e %s ]; do sleep 0.05; done; `
	_, out := startRun(t, "echo start"+fmt.Sprintf(wait, "a")+"seq 1000"+fmt.Sprintf(wait, "b"))
	readLine := func() string {
		line, err := out.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		return line
	}
	first := readLine()
	_ = os.WriteFile("a", nil, 0o600)
	copied := regexp.MustCompile(`/.*\.log`).FindString(readLine())
	eventually(t, func() bool { return strings.HasSuffix(readLine(), "] 1000\n") })
	soFar, _ := os.ReadFile(copied)
	_ = os.WriteFile("b", nil, 0o600)
	rest, _ := io.ReadAll(out)
	if first != "start\n" || len(soFar) != 3899 || first+string(rest) != string(soFar) || exists(copied) {
		t.Errorf("got %q, a copy of %d bytes in %q, and then %q", first, len(soFar), copied, rest)
	}
}

func TestRunEndsAfterASignalThoughNobodyReadsIt(t *testing.T) {
	testserver.Slow(t, "it waits out the time to stop")
	newRunShell(t)
	cmd, out := startRun(t, "seq 100000")
	if _, err := out.Discard(10_000); err != nil { // this much is printed only when the command has ended
		t.Fatal(err)
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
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
	const lastSweep = "store/last-sweep"
	first := sh.expiredSpill("first")
	sh.script("pannier run seq 20000")
	if exists(lastSweep) {
		t.Fatal("a sweep was claimed with no policy")
	}
	sh.file("store/v1/policy.json", []byte(`{"attachmentDays":1,"spillDays":1}`))
	sh.script("PANNIER_TENANT=another pannier run seq 20000") // the sweep is for all tenants
	eventually(t, func() bool { return !exists(first) })

	earlier := time.Now().Add(-23 * time.Hour).Truncate(time.Second)
	if err := os.Chtimes(lastSweep, earlier, earlier); err != nil {
		t.Fatal(err)
	}
	sh.script("pannier run seq 20000")
	if claim, err := os.Stat(lastSweep); err != nil || !claim.ModTime().Equal(earlier) {
		t.Error("a second sweep was claimed on the same day")
	}
	second := sh.expiredSpill("second")
	sh.age(lastSweep)
	sh.script("pannier run seq 20000")
	eventually(t, func() bool { return !exists(second) })
}

func TestRunNamesTheDefaultTenantIfAFlagChoseIt(t *testing.T) {
	sh := newRunShell(t)
	t.Setenv("PANNIER_TENANT", "acme")
	notice, _ := sh.script("pannier run --tenant default seq 20000")
	if out, status := sh.script(regexp.MustCompile(`(?m)^pannier read .*`).FindString(notice)); status != 0 || out == "" {
		t.Errorf("status %d for the first command in\n%s", status, notice)
	}
}
