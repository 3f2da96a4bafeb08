package fit

import (
	"context"
	"image"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/raster"
)

// convert decodes an upright region of the image and encodes it within t. It also
// reports whether any pixel that it read was transparent. If none was, and the
// conversion is not required for another reason, it encodes nothing.
//
// Its errors are ctx's, or else problems.
func (s *source) convert(ctx context.Context, t Target, region image.Rectangle, required bool, mem *budget.Budget) (_ encoding, transparent bool, _ error) {
	if !t.takes(format.PNG) && !t.takes(format.JPEG) {
		return encoding{}, false, errNoEncoder
	}
	view, err := s.affordableView(t, region)
	if err != nil {
		return encoding{}, false, err
	}
	release, err := mem.AcquireFairly(ctx, s.memoryFor(view, t), s.pixels)
	if err != nil {
		return encoding{}, false, err
	}
	defer release()

	backdrop := new(raster.Backdrop)
	picture, err := s.Render(ctx, view, backdrop)
	if err == nil && backdrop.ShouldBeDark() {
		backdrop.Dark = true
		picture, err = s.Render(ctx, view, backdrop)
	}
	if err != nil {
		return encoding{}, false, errUndecodable
	}
	if !required && !backdrop.Seen {
		return encoding{}, false, nil
	}
	e := encoder{Target: t}
	// Pixels matter more than exact colours, so a profile gets only so much of the room.
	if picture.Colors != raster.Gray && int64(len(s.profile)) <= t.MaxBytes/4 {
		e.profile = s.profile
	}
	result, err := e.best(ctx, picture, s.Lossy)
	return result, backdrop.Seen, err
}

// affordableView returns the largest view of a region that is within the target's
// limits on size and on memory. A smaller picture is better than none, down to a
// size at which a screenshot can still be read.
func (s *source) affordableView(t Target, region image.Rectangle) (raster.View, error) {
	const legibleSide = 1024
	stored := s.orientation.Stored(region, s.Size())
	viewAt := func(size image.Point) raster.View {
		return raster.View{Region: stored, Size: size, Orientation: s.orientation, HalfChroma: t.takes(format.JPEG)}
	}
	allowed := shrink(image.Pt(t.Size(stored.Dx(), stored.Dy())), jpegfile.MaxSide)
	affordable := func(size image.Point) bool { return t.MaxMemory <= 0 || s.memoryFor(viewAt(size), t) <= t.MaxMemory }
	size := largest(allowed, affordable)
	if !affordable(size) || size != allowed && max(size.X, size.Y) < legibleSide {
		return raster.View{}, ErrNoMemory
	}
	return viewAt(size), nil
}

// memoryFor returns the most that a conversion holds at one time.
func (s *source) memoryFor(v raster.View, t Target) int64 {
	const tables, perColumn = 4 << 20, 96 // the codecs' tables; row buffers and filters
	decoded, working := s.Memory(v)
	pixels := raster.Area(v.Size)
	picture := v.Bytes(s.Colors)
	// The picture lives first beside the decoded image. Then it lives beside its
	// copy for JPEG or a smaller copy, and an encoding in a buffer that doubles.
	encoding := max(picture, pixels*3/2) + 2*min(t.MaxBytes, 3*pixels)
	return max(decoded+working, picture+max(decoded, encoding)) + tables + perColumn*int64(s.Width+s.Height)
}
