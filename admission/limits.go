package admission

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/image/format"
)

// Limits bounds what is admitted. A zero field means its default, and a value
// exactly at a limit passes. Sizes count bytes after base64 decoding.
type Limits struct {
	MaxBytes           int64 // of one item; 32 MiB
	MaxItems           int   // in one batch; 100
	MaxBatchBytes      int64 // of one batch; 256 MiB
	MaxSide            int   // an image's width or height; 32,768
	MaxPixels          int64 // its width times its height; 128 million
	MaxFrames          int   // of an animation; 5,000
	MaxAnimationPixels int64 // the sum of its frames' areas; 2 billion

	// AllowTypes adds media types, such as "application/zip" or "image/*", to
	// those that model providers take, which are always admitted: PNG, JPEG, GIF,
	// WebP, PDF, office documents, audio, video, and text of a declared type.
	// Only the first four are validated, and no entry exempts them.
	AllowTypes []string
}

func (l Limits) withDefaults() Limits {
	return Limits{
		MaxBytes:           cmp.Or(l.MaxBytes, 32<<20),
		MaxItems:           cmp.Or(l.MaxItems, 100),
		MaxBatchBytes:      cmp.Or(l.MaxBatchBytes, 256<<20),
		MaxSide:            cmp.Or(l.MaxSide, 32_768),
		MaxPixels:          cmp.Or(l.MaxPixels, 128_000_000),
		MaxFrames:          cmp.Or(l.MaxFrames, 5_000),
		MaxAnimationPixels: cmp.Or(l.MaxAnimationPixels, 2_000_000_000),
		AllowTypes:         slices.Clone(l.AllowTypes),
	}
}

func (l Limits) checkSigns() error {
	for _, field := range []struct {
		name  string
		value int64
	}{
		{"MaxBytes", l.MaxBytes},
		{"MaxItems", int64(l.MaxItems)},
		{"MaxBatchBytes", l.MaxBatchBytes},
		{"MaxSide", int64(l.MaxSide)},
		{"MaxPixels", l.MaxPixels},
		{"MaxFrames", int64(l.MaxFrames)},
		{"MaxAnimationPixels", l.MaxAnimationPixels},
	} {
		if field.value < 0 {
			return errcode.New(errcode.StoreMisconfigured, "the limit %s is %d; use a positive number, or 0 for the default", field.name, field.value)
		}
	}
	return nil
}

// checkSize checks an item's size against the limits for one item and for the
// batch, whose earlier items hold before bytes. Unless exact is set, size is
// only a lower bound.
func (l Limits) checkSize(item label, size, before int64, exact bool) error {
	bound := ""
	if !exact {
		bound = "at least "
	}
	switch {
	case size > l.MaxBytes:
		return item.refuse(errcode.AttachmentTooLarge, "is %s%d bytes, and the limit is %s; send a smaller file, or raise --max-file-bytes (MaxBytes in Go)",
			bound, size, formatLimit(l.MaxBytes))
	case size > l.MaxBatchBytes-before:
		return item.refuse(errcode.AttachmentBatchTooLarge, "brings the batch to %s%d bytes, and the limit is %s; send fewer files at a time, or raise --max-batch-bytes (MaxBatchBytes in Go)",
			bound, before+size, formatLimit(l.MaxBatchBytes))
	}
	return nil
}

func formatLimit(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d bytes (%d MiB)", bytes, bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

func (l Limits) checkCanvas(item label, w, h int) error {
	switch pixels := int64(w) * int64(h); {
	case max(w, h) > l.MaxSide:
		return item.refuse(errcode.AttachmentTooManyPixels, "is %d x %d pixels, and the limit is %d a side; scale it down, or raise --max-side (MaxSide in Go)", w, h, l.MaxSide)
	case pixels > l.MaxPixels:
		return item.refuse(errcode.AttachmentTooManyPixels, "is %d x %d, or %d pixels, and the limit is %d; scale it down, or raise --max-pixels (MaxPixels in Go)", w, h, pixels, l.MaxPixels)
	}
	return nil
}

func (l Limits) checkFrames(item label, f format.Frames) error {
	switch {
	case f.Count > l.MaxFrames:
		return item.refuse(errcode.AttachmentTooManyPixels, "has %d frames, and the limit is %d; shorten the animation, or raise --max-frames (MaxFrames in Go)", f.Count, l.MaxFrames)
	case f.Count > 1 && f.Pixels > l.MaxAnimationPixels:
		return item.refuse(errcode.AttachmentTooManyPixels, "has %d pixels in its %d frames, and the limit is %d; shorten the animation, or raise --max-animation-pixels (MaxAnimationPixels in Go)",
			f.Pixels, f.Count, l.MaxAnimationPixels)
	}
	return l.checkCanvas(item, f.Width, f.Height)
}
