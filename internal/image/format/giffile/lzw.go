package giffile

import (
	"context"
	"fmt"

	"github.com/pannier/pannier/internal/image/format"
)

const maxCodeWidth = 12

// Validate checks the block structure, and walks the codes of every frame.
func Validate(ctx context.Context, data []byte) error {
	var lengths [1 << maxCodeWidth]uint16
	_, err := eachFrame(data, func(f frame) error { return walkLZW(ctx, f, &lengths) })
	return err
}

// walkLZW checks that a frame's codes are defined and fill it. It needs only
// the length of each code's string, so its time follows the compressed size.
// Like decoders, it stops at the last pixel and asks for no end code.
func walkLZW(ctx context.Context, f frame, lengths *[1 << maxCodeWidth]uint16) error {
	if f.codeSize < 1 || f.codeSize >= maxCodeWidth {
		return fmt.Errorf("a frame has the impossible LZW code size %d", f.codeSize)
	}
	const last = 1<<maxCodeWidth - 1
	clearCode := uint(1) << f.codeSize
	endCode := clearCode + 1
	for literal := range clearCode {
		lengths[literal] = 1
	}
	var (
		pixels     = int64(f.bounds.Dx()) * int64(f.bounds.Dy())
		width      = f.codeSize + 1
		newest     = endCode // the highest code that may come next
		bits, held uint
	)
	for blocks := f.blocks; blocks[0] != 0; blocks = blocks[1+int(blocks[0]):] {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, b := range blocks[1 : 1+int(blocks[0])] {
			for bits, held = bits|uint(b)<<(held&31), held+8; held >= width; {
				code := bits & (1<<(width&31) - 1)
				bits, held = bits>>(width&31), held-width
				switch {
				case code == clearCode:
					width, newest = f.codeSize+1, endCode
					continue
				case code == endCode:
					return format.ErrShortData
				case code > newest:
					return format.ErrBadCode
				}
				length := lengths[code&last]
				if pixels -= int64(length); pixels <= 0 {
					return nil
				}
				// A full table stays in use until the encoder clears it.
				if newest < last {
					newest++
					lengths[newest] = length + 1
					width += newest >> (width & 31)
				}
			}
		}
	}
	return format.ErrShortData
}
