package main

import (
	"sync"
	"time"
)

// A link is what lies between a client and the store. The zero link is loopback.
type link struct {
	delay          time.Duration // before each request
	bytesPerSecond float64       // in each direction, unless it is 0
}

// socketBuffer is how long a link goes on delivering while its reader is busy.
const socketBuffer = 4 * time.Millisecond

// A wire is one direction of a link, which all connections share.
type wire struct {
	mu             sync.Mutex
	bytesPerSecond float64
	free           time.Time // when the bytes so far will have crossed
}

func (w *wire) setRate(bytesPerSecond float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bytesPerSecond = bytesPerSecond
}

// startRequest keeps a request's bytes from crossing before it was made.
func (w *wire) startRequest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.free = later(w.free, time.Now())
}

// carry waits until n more bytes have crossed. It saves short waits up, since
// a sleep overshoots them.
func (w *wire) carry(n int) {
	w.mu.Lock()
	var wait time.Duration
	if w.bytesPerSecond > 0 {
		w.free = later(w.free, time.Now().Add(-socketBuffer)).Add(time.Duration(float64(n) / w.bytesPerSecond * float64(time.Second)))
		wait = time.Until(w.free)
	}
	w.mu.Unlock()
	if wait > 200*time.Microsecond {
		time.Sleep(wait)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
