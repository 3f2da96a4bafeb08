package history

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/image/fit"
)

// formOf returns the form in which a slot's attachment is sent. It depends on the
// reference and the profile alone.
func (f *fitting) formOf(p *plan) convert.Form {
	switch {
	case p.verbatim || p.state == remote:
	case p.isImage():
		return convert.Form{Method: convert.FitImage, Target: f.target(p)}
	case p.MediaType == pdf:
		return convert.Form{Method: convert.CheckPDF}
	case f.inlines(p.Ref):
		return convert.Form{Method: convert.ToUTF8, Charset: p.charset(), Encoding: convert.Quoted, Heading: "[" + p.label() + "]\n"}
	case isText(p.MediaType) && (p.TextFile != nil || f.api.QuotesText):
		return convert.Form{Method: convert.ToUTF8, Charset: p.charset(), Encoding: convert.Quoted}
	case isText(p.MediaType):
		return convert.Form{Method: convert.ToUTF8, Charset: p.charset()}
	}
	return convert.Form{}
}

// target returns the limits on an image.
func (f *fitting) target(p *plan) fit.Target {
	t := fit.Target{
		Types: f.ImageTypes, Animation: f.Animation, Opaque: f.Flatten, KeepMetadata: f.KeepMetadata,
		MaxPixels: f.MaxPixels, MaxPatches: f.MaxPatches, MaxSide: within(max(p.Width, p.Height), f.MaxSide),
	}
	if p.Guessed && p.Label == nil && !p.asURL {
		t.Types = []string{p.MediaType} // the field that names its type is unknown, so the type must stay
	}
	// ManyMaxSide applies from the first image, unless cuts keep the request to ManyImages.
	// They do so for a screenshot, since a model that saw it scaled would click in the wrong place.
	staysUncrowded := f.MaxImages > 0 && f.MaxImages <= f.ManyImages || p.showsScreen() && f.ManyImages > 0
	if !staysUncrowded {
		t.MaxSide = within(t.MaxSide, f.ManyMaxSide)
	}
	if p.showsScreen() {
		t.MaxSide = max(1, sort.Search(within(t.MaxSide, f.MaxScreenshotSide), func(side int) bool {
			width, height := fit.Target{MaxSide: side + 1}.Size(p.Width, p.Height)
			return exceeds(dialect.Patches(width, height, dialect.ClaudePatch), int64(f.MaxScreenshotPatches))
		}))
	}
	// An image that fits may still have to be turned or mended, which can make a small file larger.
	t.MaxBytes = max(p.Bytes+64, 32<<10)
	if p.mustConvert(t) {
		// It gets the bytes of its original, but at least two bits a pixel, which is enough
		// for a legible JPEG, and at most three, which is enough for a good one.
		const small = 256 << 10
		width, height := t.Size(p.Width, p.Height)
		pixels := int64(width) * int64(height)
		t.MaxBytes = min(max(p.Bytes, pixels/4, min(3*pixels+4096, small)), max(pixels*3/8, small))
	}
	t.MaxBytes = max(min(t.MaxBytes, within(math.MaxInt64, f.MaxImageBytes)/4*3), 1)
	return t
}

func (p *plan) showsScreen() bool { return p.Result != nil && p.Result.ShowsScreen }

// mustConvert reports whether an image's reference shows that it may need new pixels.
func (p *plan) mustConvert(t fit.Target) bool {
	width, height := t.Size(p.Width, p.Height)
	return width != p.Width || height != p.Height || !slices.Contains(t.Types, p.MediaType) || t.Opaque
}

// imageLoad returns the most that an image can take of a request. Its bytes are those
// of the base64 alone.
func (f *fitting) imageLoad(p *plan, form convert.Form) cut.Load {
	width, height, size := p.Width, p.Height, p.Bytes
	if t := form.Target; form.Method == convert.FitImage {
		if width, height = t.Size(width, height); p.mustConvert(t) || size > t.MaxBytes {
			size = t.MaxBytes
		}
	} else if width == 0 {
		width, height = 1568, 1568 // the provider has the image, so its size is a guess
	}
	load := cut.Load{cut.Images: 1, cut.ImagesAndPages: 1, cut.Crowd: 1, cut.Bytes: base64Bytes(size), cut.Tokens: f.api.ImageTokens(width, height)}
	if p.state != remote && exceeds(max(width, height), f.ManyMaxSide) {
		load[cut.Wide] = 1
	}
	return load
}

// documentLoad is [fitting.imageLoad] for any other file.
func (f *fitting) documentLoad(p *plan, form convert.Form) cut.Load {
	pages, load := int64(max(p.pages, 1)), cut.Load{cut.Bytes: base64Bytes(p.Bytes)}
	switch family, _, _ := strings.Cut(p.MediaType, "/"); {
	case isText(p.MediaType):
		load[cut.Tokens] = p.Bytes / 3 * f.api.TextPercent / 100
	case p.MediaType == pdf || p.state == remote:
		load[cut.Tokens] = pages * f.api.PageTokens
	case family == "audio" || family == "video" || family == "image":
		load[cut.Tokens] = p.Bytes / 400
	default: // an office file's size says little of its text
		load[cut.Tokens] = min(p.Bytes/4, 50_000)
	}
	if form.Heading != "" {
		return load // it is sent as a text block, and so is no document
	}
	load.Add(cut.Load{cut.Documents: 1, cut.Pages: pages, cut.ImagesAndPages: pages, cut.DocumentBytes: load[cut.Bytes]})
	if f.ManyCountsDocuments {
		load[cut.Crowd] = 1
	}
	return load
}
