package runner

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pannier/pannier/internal/text/redact"
	"github.com/pannier/pannier/internal/text/shown"
)

// Progress and a notice together stay under the default threshold for the first
// quarter of an hour. After that, progress grows with the logarithm of the time.
const (
	quietTime = time.Second // a command that ends sooner shows no progress
	tickTime  = 250 * time.Millisecond

	passedBytes = 1500 // how much output is printed as it comes
	lineBytes   = 90   // how much of the latest line a report shows
	gapGrowth   = 1.4  // each gap between reports is this much longer than the last

	tailBytes = 8 << 10  // how much of the output's end is kept for a report
	heldBytes = 1 << 20  // how much is held in memory before it goes to a file
	copyBytes = 64 << 20 // how much goes to that file
)

// A progress shows how a slow command is getting on, in a few bytes.
//
// The start of the output is printed to stdout as it comes. Once there is more,
// stderr gets the latest line at growing intervals, and between those a dot, so
// that an agent does not take the command for stuck. A command that is silent stays
// silent. The output so far is also copied to a file, where a model can follow
// a server that never ends, and which remains if this program is killed.
type progress struct {
	stdout, stderr io.Writer
	passLimit      int
	private        bool // secrets must reach neither a stream nor a file

	mu      sync.Mutex
	timer   *time.Timer
	stopped bool

	size int64
	held []byte // the start of the output
	tail []byte
	copy *os.File // nil until it is needed

	passed   int           // how much of held is printed
	signaled int64         // the size at the last sign of life
	reported int64         // the size at the last report
	nextSign time.Duration // these two count from the command's start
	nextLine time.Duration
	gap      time.Duration
	midLine  bool // the last byte printed was no newline
	dotted   bool // the last byte printed was a dot
}

func newProgress(stdout, stderr io.Writer, threshold int, private bool) *progress {
	return &progress{stdout: stdout, stderr: stderr, passLimit: min(threshold, passedBytes), private: private, gap: time.Second}
}

// startProgress returns a progress that shows what is written to it, until it is stopped.
func startProgress(stdout, stderr io.Writer, threshold int, private bool) *progress {
	p, began := newProgress(stdout, stderr, threshold, private), time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(quietTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.stopped {
			p.show(time.Since(began))
			p.timer.Reset(tickTime)
		}
	})
	return p
}

// Write takes the next part of the output. It never fails.
func (p *progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.size+int64(len(text)) <= heldBytes {
		p.held = append(p.held, text...)
	} else {
		p.startCopy()
	}
	if p.copy != nil && p.size < copyBytes {
		_, _ = p.copy.Write(text) // the copy is only a convenience
		if p.size+int64(len(text)) >= copyBytes {
			_, _ = p.copy.WriteString("\n[pannier: later output is not copied to this file]\n")
		}
	}
	p.size += int64(len(text))
	p.tail = append(p.tail, text[max(0, len(text)-tailBytes):]...)
	p.tail = p.tail[max(0, len(p.tail)-tailBytes):]
	return len(text), nil
}

// startCopy starts the file that holds the output so far. It does nothing once part of the
// output is no longer in memory, as after an earlier attempt has failed.
func (p *progress) startCopy() {
	if p.copy != nil || p.private || p.size != int64(len(p.held)) {
		return
	}
	if f, err := os.CreateTemp("", "pannier-*.log"); err == nil {
		p.copy = f
		_, _ = f.Write(p.held)
	}
}

// show prints whatever is due at a time since the command's start.
func (p *progress) show(now time.Duration) {
	switch {
	case p.size == p.reported || p.size == int64(p.passed):
		return
	case p.mayPass():
		_, _ = p.stdout.Write(p.held[p.passed:]) // a failure shows when the result is printed
		p.passed, p.midLine = len(p.held), !bytes.HasSuffix(p.held, []byte("\n"))
	case now >= p.nextLine:
		p.report(now)
	case now >= p.nextSign && p.size > p.signaled:
		fmt.Fprint(p.stderr, ".")
		p.midLine, p.dotted = true, true
	default:
		return
	}
	p.signaled, p.nextSign = p.size, now+min(max(now/60, time.Second), time.Minute)
}

// mayPass reports whether the output so far may be printed as it is. A notice may
// yet follow, so it must hold nothing that a notice would mask.
func (p *progress) mayPass() bool {
	return !p.private && p.reported == 0 && p.size <= int64(p.passLimit) && redact.Text(string(p.held)) == string(p.held)
}

func (p *progress) report(now time.Duration) {
	var text strings.Builder
	if p.midLine {
		text.WriteByte('\n')
	}
	if p.reported == 0 {
		if p.startCopy(); p.copy != nil {
			fmt.Fprintf(&text, "[Still running. Until it ends, its output is in %s]\n", p.copy.Name())
		}
	}
	fmt.Fprintf(&text, "[%v, %s] %s\n", now.Round(time.Second), humanize.Bytes(uint64(p.size)), p.latestLine())
	_, _ = io.WriteString(p.stderr, text.String())
	p.reported, p.nextLine, p.midLine, p.dotted = p.size, now+p.gap, false, false
	p.gap = time.Duration(float64(p.gap) * gapGrowth)
}

// latestLine returns the start of the last line that is not blank, with secrets masked.
func (p *progress) latestLine() string {
	text := bytes.TrimSpace([]byte(redact.Text(string(shown.StripEscapes(p.tail)))))
	start := bytes.LastIndexAny(text, "\r\n") + 1
	if start == 0 && p.size > tailBytes {
		return "…" // without the line's start, a secret in it might not be recognised
	}
	line, _ := shown.Line(text[start:])
	return line[:shown.FitHead([]byte(line), lineBytes)]
}

// stop makes the progress print no more. Its file stays until [progress.close].
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.timer.Stop()
}

// close ends the progress, and returns the start of the output that it has printed.
func (p *progress) close() []byte {
	p.stop()
	if p.dotted {
		fmt.Fprintln(p.stderr)
	}
	if p.copy != nil {
		p.copy.Close()
		os.Remove(p.copy.Name())
	}
	return p.held[:p.passed]
}
