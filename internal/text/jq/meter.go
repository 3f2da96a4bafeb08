package jq

import (
	"io"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/pannier/pannier/errcode"
)

// A query's allowances grow with the input that it has read, so that a runaway
// on a small spill is stopped early, and honest work on a large one is not.
const (
	baseMemory    = 128 << 20
	memoryPerByte = 48 // an array of tiny objects takes over 40 times its text
	timePerByte   = time.Second / (2 << 20)
)

const adviceOnMemory = "look for a loop or recursion that never ends. " + adviceOnSize

// A meter holds the child to its limits. It stands in for stdin and stdout, to
// see how much input has come and when the query is only waiting.
type meter struct {
	job Job
	in  io.Reader
	out io.Writer

	read, allowedMemory atomic.Int64
	waiting             atomic.Bool
}

func newMeter(job Job, in io.Reader, out io.Writer) *meter {
	m := &meter{job: job, in: in, out: out}
	m.countInput(0)
	return m
}

func (m *meter) Read(p []byte) (int, error) {
	m.waiting.Store(true)
	defer m.waiting.Store(false)
	n, err := m.in.Read(p)
	m.countInput(n)
	return n, err
}

func (m *meter) Write(p []byte) (int, error) {
	m.waiting.Store(true)
	defer m.waiting.Store(false)
	return m.out.Write(p)
}

func (m *meter) countInput(n int) {
	const step = 8 << 20 // changing the limits is not free
	allowed := min(m.job.Memory, baseMemory+memoryPerByte*m.read.Add(int64(n))/step*step)
	if m.allowedMemory.Swap(allowed) != allowed {
		debug.SetMemoryLimit(allowed / 4 * 3) // garbage must be collected before it counts
		limitMappedMemory(allowed)
	}
}

// watch returns when the query has used too much time or memory.
func (m *meter) watch() error {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	var computed time.Duration
	for last := time.Now(); ; {
		time.Sleep(2 * time.Millisecond)
		now := time.Now()
		if !m.waiting.Load() {
			computed += now.Sub(last)
		}
		last = now
		if computed-m.job.Timeout > time.Duration(m.read.Load())*timePerByte {
			return errcode.New(errcode.QueryTooCostly,
				"the query was stopped after %v; look for a loop or recursion that never ends, or ask for less", computed.Round(time.Second/10))
		}
		metrics.Read(memory)
		if allowed := m.allowedMemory.Load(); int64(memory[0].Value.Uint64()-memory[1].Value.Uint64()) > allowed {
			return errcode.New(errcode.QueryTooCostly, "the query needs over %d MiB of memory; %s", allowed>>20, adviceOnMemory)
		}
	}
}
