package format

import (
	"context"

	"github.com/pannier/pannier/internal/image/raster"
)

// A File is a valid image that is ready to be edited or decoded, in terms that
// are the same for all formats. Each format's Open returns one.
type File struct {
	// Parts visits the file's metadata, in order.
	Parts func(visit func(Part))
	// End is the offset after the image. Any bytes from there on are a trailer,
	// such as a motion photo's video.
	End int
	// Missing holds bytes that the file lacks at End, and that strict decoders require.
	Missing []byte
	// WrapEXIF returns the part that holds a TIFF structure. GIF has none.
	WrapEXIF func(tiff []byte) []byte
	// Mend, unless it is nil, corrects the header of a copy from which parts were cut.
	Mend func(edited []byte)

	// The rest describes the first frame.
	Colors   raster.Colors
	Lossy    bool
	HasAlpha bool // some pixel may be transparent
	// Memory returns the bytes that the decoded frame holds while a view of it is
	// rendered, and the further bytes that are needed only while it is decoded.
	Memory func(raster.View) (decoded, working int64)
	// Render decodes a view of the frame, laid over a backdrop.
	Render func(context.Context, raster.View, *raster.Backdrop) (raster.Image, error)
}

// A Part is a stretch of metadata. The file is still valid without it.
type Part struct {
	Kind     Kind
	From, To int    // its offsets in the file
	Body     []byte // its content, unwrapped and decompressed
}

// A Kind says what a [Part] holds.
type Kind int

// The kinds of part.
const (
	Other   Kind = iota // whatever no other kind describes; it is always kept
	EXIF                // a TIFF structure of camera tags
	Text                // XMP or other written metadata
	Profile             // an ICC colour profile, or the next piece of one
	Index               // a list of the further images in the trailer
	Damaged             // a part that fails its checksum, or does not decompress
)

// EXIFPrefix begins the EXIF data of a JPEG. Some writers copy it into other formats.
const EXIFPrefix = "Exif\x00\x00"
