package plan

import (
	"math"
	"slices"
	"strings"
)

// Limits is what a model takes. It has the fields of message.Profile that do
// not depend on a request's format, and that type documents them.
type Limits struct {
	ImageTypes            []string
	Animation             bool
	Flatten, KeepMetadata bool
	MaxImageBytes         int64
	MaxSide, MaxPatches   int
	MaxPixels             int64
	MaxImages             int

	ManyImages, ManyMaxSide int
	ManyCountsDocuments     bool

	DocumentTypes                  []string
	MaxDocumentBytes, MaxFileBytes int64
	MaxDocuments, MaxPages         int
	PagesCountAsImages             bool
	InlineTextBytes                int64

	MaxRequestBytes, ReserveBytes int64
	DropStep                      int
}

// LimitsOf checks a message.Profile and returns a copy of its limits. Package
// message sets it, because that package imports this one and not the reverse.
var LimitsOf func(profile any) (Limits, error)

// requestBytes returns the most that the request may take.
func (l *Limits) requestBytes() int64 {
	if l.MaxRequestBytes == 0 {
		return math.MaxInt64
	}
	return l.MaxRequestBytes - l.ReserveBytes
}

func (l *Limits) takesDocument(mediaType string) bool {
	family, _, _ := strings.Cut(mediaType, "/")
	return slices.Contains(l.DocumentTypes, mediaType) || slices.Contains(l.DocumentTypes, family+"/*")
}

// inlines reports whether a file is sent as a text block instead of a document.
func (l *Limits) inlines(mediaType string) bool {
	return l.InlineTextBytes > 0 && IsText(mediaType) && !l.takesDocument(mediaType)
}

// oneDocumentBytes returns the most that a request's only document may take.
func (l *Limits) oneDocumentBytes() int64 {
	return within(within(l.requestBytes(), l.MaxDocumentBytes), l.MaxFileBytes)
}

// A tally counts the images and documents that a request holds.
type tally struct {
	images, documents, pages int
	documentBytes            int64
}

func (t tally) plus(o Outcome) tally {
	if o.isImage() {
		t.images++
	} else if o.isDocument() {
		t.documents++
		t.pages += max(o.pages, 1)
		t.documentBytes += o.payloadBytes()
	}
	return t
}

// imagesLeft returns how many more images a request that holds t may take.
func (l *Limits) imagesLeft(t tally) int {
	return max(min(within(math.MaxInt, l.MaxImages), l.imagesAndPages()-t.pages)-t.images, 0)
}

// imagesAndPages returns the limit on the two together.
func (l *Limits) imagesAndPages() int {
	if !l.PagesCountAsImages || l.MaxImages == 0 || l.MaxPages == 0 {
		return math.MaxInt
	}
	return max(l.MaxImages, l.MaxPages)
}

func (l *Limits) allowsDocuments(t tally) bool {
	return !exceeds(t.documents, l.MaxDocuments) && !exceeds(t.documentBytes, l.MaxDocumentBytes) &&
		!exceeds(t.pages, l.MaxPages) && t.images+t.pages <= l.imagesAndPages()
}

// isMany reports whether ManyMaxSide applies to a request that holds t.
func (l *Limits) isMany(t tally) bool {
	if l.ManyCountsDocuments {
		t.images += t.documents
	}
	return l.ManyMaxSide > 0 && t.images > l.ManyImages
}

// within lowers n to a limit. A limit of zero is no limit.
func within[N int | int64](n, limit N) N {
	if limit == 0 {
		return n
	}
	return min(n, limit)
}

func exceeds[N int | int64](n, limit N) bool { return within(n, limit) < n }

// base64Bytes returns the length of n bytes in base64. It caps n, so that sums
// cannot overflow even if references claim absurd sizes.
func base64Bytes(n int64) int64 { return (min(n, 1<<40) + 2) / 3 * 4 }

// rawBytes returns the most bytes whose base64 is within limit.
func rawBytes(limit int64) int64 { return limit / 4 * 3 }
