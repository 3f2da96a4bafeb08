package webpfile

import (
	"testing"

	"github.com/pannier/pannier/internal/base/budget"
)

// A Frame lets the tests, which are outside the package, take a file apart.
type Frame struct{ frame }

// Frames returns the frames before the container's first fault.
func Frames(data []byte) (frames []Frame, err error) {
	err = eachFrame(data, func(f frame) error {
		frames = append(frames, Frame{f})
		return nil
	})
	return frames, err
}

func (f Frame) StreamLen() int { return len(f.stream) }

// Still returns the frame as a file, with the first n bytes of its bitstream.
func (f Frame) Still(n int) []byte {
	f.stream = f.stream[:n]
	return f.still()
}

func (f Frame) HasUnsortedCode(t *testing.T) bool {
	w := newVP8LWalker(f.losslessStream(), budget.New(1<<30))
	_ = w.walk(t.Context(), f.bounds.Size())
	return w.sawUnsortedCode
}
