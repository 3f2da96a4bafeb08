package webpfile

import (
	"context"
	"errors"
	"image"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
)

// Validate walks the bitstream and the alpha plane of every frame. A lossless
// bitstream that is coded in tiles needs memory, which comes from mem.
func Validate(ctx context.Context, data []byte, mem *budget.Budget) error {
	return eachFrame(data, func(f frame) error {
		size := f.bounds.Size()
		if f.lossless {
			return newVP8LWalker(f.stream[vp8lHeaderLen:], mem).walk(ctx, size)
		}
		if f.alpha != nil {
			if err := walkAlpha(ctx, f.alpha, size, mem); err != nil {
				return err
			}
		}
		return walkVP8(ctx, f.stream, size)
	})
}

func walkAlpha(ctx context.Context, chunk []byte, size image.Point, mem *budget.Budget) error {
	const compressed, filter, levelsReduced = 0b1, 0b1100, 0b10000
	switch {
	case len(chunk) == 0 || chunk[0]&^(compressed|filter|levelsReduced) != 0:
		return errors.New("its ALPH chunk is malformed")
	case chunk[0]&compressed != 0:
		return newVP8LWalker(chunk[1:], mem).walk(ctx, size)
	case len(chunk)-1 < size.X*size.Y:
		return format.ErrShortData
	}
	return nil
}
