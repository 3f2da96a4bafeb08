package runner

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// watch feeds a progress what a command prints at each tick, and returns all that
// it shows and its longest silence.
func watch(t *testing.T, length time.Duration, private bool, prints func(now time.Duration) string) (string, time.Duration) {
	t.Setenv("TMPDIR", t.TempDir())
	var out strings.Builder
	p := newProgress(&out, &out, DefaultThreshold, private)
	var last, silence time.Duration
	for now := quietTime; now <= length; now += tickTime {
		before := out.Len()
		_, _ = p.Write([]byte(prints(now)))
		if p.show(now); out.Len() > before {
			last = now
		}
		silence = max(silence, now-last)
	}
	return out.String(), silence
}

func TestProgressLeavesRoomForTheNoticeAndIsNeverSilentForLong(t *testing.T) {
	out, silence := watch(t, 15*time.Minute, false, func(now time.Duration) string {
		return fmt.Sprintf("compiling at %v %s\n", now, strings.Repeat("é", 100))
	})
	if len(out)+4096 > DefaultThreshold || silence > 16*time.Second || !strings.Contains(out, "] compiling at 1m") {
		t.Errorf("%d bytes, and silent for %v:\n%s", len(out), silence, out)
	}
}

func TestProgressEndsOnTheLineWhereACommandIsStuck(t *testing.T) {
	out, _ := watch(t, 2*time.Minute, false, func(now time.Duration) string {
		switch {
		case now < time.Minute:
			return strings.Repeat("ok\n", 100)
		case now == time.Minute:
			return "10%\r\x1b[1mwaiting for a lock\x1b[0m\n\n"
		}
		return ""
	})
	if !strings.HasSuffix(out, "] waiting for a lock\n") {
		t.Errorf("got\n%s", out)
	}
}

func TestProgressShowsNoSecret(t *testing.T) {
	for _, private := range []bool{false, true} {
		out, _ := watch(t, time.Minute, private, func(time.Duration) string { return "DB_PASSWORD=hunter2hunter2\n" })
		if strings.Contains(out, "hunter2") || !strings.Contains(out, "DB_PASSWORD=") || strings.Contains(out, ".log") == private {
			t.Errorf("got\n%s", out)
		}
	}
}
