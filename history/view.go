package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/modeltool"
)

// A ViewTool is view_attachment, with which a model looks at an image whose id a note
// gave it. Like a spill.Tool, it is tied to no framework.
type ViewTool struct {
	Name        string // a host may change it
	Description string
	InputSchema json.RawMessage

	store *Store
}

// ViewTool returns view_attachment for the tenant's attachments.
func (s *Store) ViewTool() ViewTool {
	return ViewTool{"view_attachment", viewDescription, modeltool.Schema[viewArguments](), s}
}

// StrictSchema returns InputSchema in the form for a tool declared with "strict": true.
func (t ViewTool) StrictSchema() json.RawMessage { return modeltool.Strict(t.InputSchema) }

const viewDescription = `Look at an attached image by its sha256: id or attachment:// reference. A large image is scaled down; ` +
	`to read its detail, give a region, in the pixels of the upright original. Of an animation, the first frame is shown.`

type viewArguments struct {
	ID     attachment.ID `json:"id" about:"The id or the reference, exactly as given."`
	X      int32         `json:"x,omitempty" about:"The region's left edge."`
	Y      int32         `json:"y,omitempty" about:"The region's top edge."`
	Width  int32         `json:"width,omitempty" about:"By default, to the right edge."`
	Height int32         `json:"height,omitempty" about:"By default, to the bottom edge."`
}

// ViewLimits returns limits that every provider accepts, however many images a
// conversation already has. A tool cannot know which model will see its result.
func ViewLimits() FitOptions {
	return FitOptions{
		Types:   []string{admission.PNG, admission.JPEG, admission.WebP},
		MaxSide: viewSide, MaxBytes: 750_000, // which is 1,000,000 in base64
	}
}

const (
	viewSide = 2000
	// Below this scale, a screenshot's ordinary text can no longer be read.
	legiblePercent = 50
	// toTheEdge is longer than any image's side. A region is clipped to its image.
	toTheEdge = 1 << 29
)

// Call runs the tool on the model's JSON arguments. Give the model the image and the
// text. If there is an error, there is no image, and the text explains it.
func (t ViewTool) Call(ctx context.Context, arguments json.RawMessage) (shown Image, text string, err error) {
	if shown, text, err = t.show(ctx, arguments); err != nil {
		return Image{}, modeltool.ErrorReply(err), err
	}
	return shown, text, nil
}

func (t ViewTool) show(ctx context.Context, arguments json.RawMessage) (Image, string, error) {
	args, err := modeltool.Decode[viewArguments](t.Name, errcode.AttachmentBadRef, arguments)
	if err != nil {
		return Image{}, "", err
	}
	if digits, isReference := strings.CutPrefix(string(args.ID), dialect.ReferencePrefix); isReference {
		digits, _, _ = strings.Cut(digits, "?")
		args.ID = attachment.ID("sha256:" + digits)
	}
	limits := ViewLimits()
	if limits.Region, err = args.region(); err != nil {
		return Image{}, "", err
	}
	if t.store.attachments == nil {
		return Image{}, "", errNoStore("attachment")
	}
	content, err := t.store.attachments.OpenID(ctx, args.ID)
	if err != nil {
		return Image{}, "", err
	}
	shown, err := t.store.Fit(ctx, content, limits)
	if err != nil {
		return Image{}, "", err
	}
	return shown, t.caption(content.Ref(), shown), nil
}

// region returns the zero rectangle for the whole image.
func (a viewArguments) region() (image.Rectangle, error) {
	if min(a.X, a.Y, a.Width, a.Height) < 0 {
		return image.Rectangle{}, invalid("x, y, width and height cannot be negative")
	}
	if a == (viewArguments{ID: a.ID}) {
		return image.Rectangle{}, nil
	}
	clip := func(n int32) int { return int(min(n, toTheEdge)) } // so that no sum overflows
	size := image.Rect(0, 0, clip(cmp.Or(a.Width, toTheEdge)), clip(cmp.Or(a.Height, toTheEdge)))
	return size.Add(image.Pt(clip(a.X), clip(a.Y))), nil
}

// caption says what the original is, and what part of it is shown at what size.
// If that is too small to read, it gives the call that shows a legible part.
func (t ViewTool) caption(ref attachment.Ref, shown Image) string {
	text := fmt.Sprintf("[%s, %dx%d, %d bytes", ref.MediaType, shown.FullWidth, shown.FullHeight, ref.Bytes)
	part := shown.Region
	if part != image.Rect(0, 0, shown.FullWidth, shown.FullHeight) {
		text += fmt.Sprintf("; the region of %dx%d at x %d, y %d", part.Dx(), part.Dy(), part.Min.X, part.Min.Y)
	}
	if shown.MediaType != ref.MediaType || shown.Width != part.Dx() || shown.Height != part.Dy() {
		text += fmt.Sprintf("; shown as %s, %dx%d", shown.MediaType, shown.Width, shown.Height)
	}
	if percent := 100 * max(shown.Width, shown.Height) / max(part.Dx(), part.Dy()); percent < legiblePercent {
		text += fmt.Sprintf(`. That is %d%% of its size, so small text is unreadable. To read it, view it part by part, starting with %s {"id":"%s","x":%d,"y":%d,"width":%d,"height":%d}`,
			percent, t.Name, ref.ID, part.Min.X, part.Min.Y, min(part.Dx(), viewSide), min(part.Dy(), viewSide))
	}
	return text + ".]"
}
