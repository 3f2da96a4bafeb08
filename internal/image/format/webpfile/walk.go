package webpfile

import (
	"context"
	"errors"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
)

// Validate walks the bitstream and the alpha plane of every frame. A lossless
// bitstream that is coded in tiles needs memory, which comes from mem.
func Validate(ctx context.Context, data []byte, mem *budget.Budget) error {
	return eachFrame(data, func(f frame) error {
		const filter, levelsReduced = 0b1100, 0b10000 // the other flags of an ALPH chunk
		var err error
		switch size, stream := f.bounds.Size(), f.losslessStream(); {
		case f.alpha != nil && (len(f.alpha) == 0 || f.alpha[0]&^(alphaCompressed|filter|levelsReduced) != 0):
			err = errors.New("its ALPH chunk is malformed")
		case stream != nil:
			err = newVP8LWalker(stream, mem).walk(ctx, size)
		case f.alpha != nil && len(f.alpha)-1 < size.X*size.Y:
			err = format.ErrShortData
		}
		if err != nil || f.lossless {
			return err
		}
		return walkVP8(ctx, f.stream, f.bounds.Size())
	})
}

// alphaCompressed is the flag of an ALPH chunk that holds a lossless bitstream,
// and not a byte for each pixel.
const alphaCompressed = 1

// losslessStream returns the lossless bitstream of a frame's pixels or of its
// alpha plane, without its header. It returns nil if there is none.
func (f frame) losslessStream() []byte {
	switch {
	case f.lossless:
		return f.stream[vp8lHeaderLen:]
	case len(f.alpha) > 0 && f.alpha[0]&alphaCompressed != 0:
		return f.alpha[1:]
	}
	return nil
}
