package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/strictjson"
)

// An API is a format in which a provider takes messages.
type API string

// The formats, each with the field of a request that holds its messages.
const (
	Anthropic       API = "anthropic"        // Messages: "messages"
	OpenAIResponses API = "openai"           // Responses: "input"
	OpenAIChat      API = "openai-chat"      // Chat Completions: "messages"
	Gemini          API = "gemini"           // generateContent: "contents"
	BedrockConverse API = "bedrock-converse" // Converse: "messages"
)

// A Profile is what a model takes. Start from a [Preset] and change what
// differs. A limit of zero is no limit, and a value exactly at a limit passes.
// Bytes are counted as they are sent, so in base64.
type Profile struct {
	API API `json:"api"`

	// ImageTypes lists the types of image that the model takes; others are converted.
	// It is empty for a model with no vision.
	ImageTypes []string `json:"imageTypes"`
	// Animation says that the model takes animations. Else it gets the first frame.
	Animation bool `json:"animation"`
	// MaxImageBytes bounds one image, MaxSide its width and height in pixels, and
	// MaxImages the number of images in a request.
	MaxImageBytes int64 `json:"maxImageBytes"`
	MaxSide       int   `json:"maxSide"`
	MaxImages     int   `json:"maxImages"`

	// MaxPixels bounds an image's width times its height, and MaxPatches the
	// number of squares of 32 by 32 pixels that it takes to cover it.
	MaxPixels  int64 `json:"maxPixels,omitempty"`
	MaxPatches int   `json:"maxPatches,omitempty"`
	// Detail is the "detail" of every image for OpenAI, such as "low" or "high".
	// If it is empty, the provider chooses. Other APIs ignore it.
	Detail string `json:"detail,omitempty"`
	// Flatten lays transparent images on a background, for a server that would
	// drop their alpha channel.
	Flatten bool `json:"flatten,omitempty"`
	// KeepMetadata leaves a location or an appended video in an image that
	// otherwise fits. By default they are cut out.
	KeepMetadata bool `json:"keepMetadata,omitempty"`

	// ToolImages sends a tool's images for an API that takes none, as some gateways do.
	ToolImages bool `json:"toolImages,omitempty"`

	// A screenshot of a computer-use tool is scaled only past these limits, or past
	// the others on one image. A patch is here 28 by 28 pixels.
	MaxScreenshotSide    int `json:"maxScreenshotSide,omitempty"`
	MaxScreenshotPatches int `json:"maxScreenshotPatches,omitempty"`

	// In a request of more than ManyImages images, ManyMaxSide limits each side
	// too. With ManyCountsDocuments, documents count toward that number. An image
	// never changes once it is sent, so the limit holds from the first image, unless
	// MaxImages keeps a request to that many.
	ManyImages          int  `json:"manyImages"`
	ManyMaxSide         int  `json:"manyMaxSide"`
	ManyCountsDocuments bool `json:"manyCountsDocuments"`

	// DocumentTypes lists the other files that the model takes, such as
	// "application/pdf" or "text/*". MaxDocumentBytes bounds them all together.
	DocumentTypes    []string `json:"documentTypes"`
	MaxDocumentBytes int64    `json:"maxDocumentBytes"`
	// MaxFileBytes bounds each document, and MaxDocuments their number.
	MaxFileBytes int64 `json:"maxFileBytes,omitempty"`
	MaxDocuments int   `json:"maxDocuments,omitempty"`
	// MaxPages bounds the pages of all documents together. A document that is
	// not a PDF is one page. With PagesCountAsImages, pages and images together
	// are also held to the larger of MaxPages and MaxImages.
	MaxPages           int  `json:"maxPages,omitempty"`
	PagesCountAsImages bool `json:"pagesCountAsImages,omitempty"`
	// LargeModelPages, unless it is 0, takes the place of a MaxPages of 100 in a request
	// body that names a Claude model with a window of a million tokens.
	LargeModelPages int `json:"largeModelPages,omitempty"`
	// InlineTextBytes is the size up to which a text or JSON file that is not
	// among DocumentTypes, or any CSV, is sent as a text block. With zero, none is.
	InlineTextBytes int64 `json:"inlineTextBytes,omitempty"`

	// MaxRequestBytes bounds the whole request. ReserveBytes of it are left for
	// what the host adds, such as a system prompt and tools.
	MaxRequestBytes int64 `json:"maxRequestBytes"`
	ReserveBytes    int64 `json:"reserveBytes"`

	// DropStep, unless it is 0, is how many of the oldest attachments a cut takes.
	// By default it frees three quarters of their room, so that cuts are rare.
	DropStep int `json:"dropStep"`

	// MaxTokens makes a cut before the request passes this many tokens, by estimate.
	MaxTokens int64 `json:"maxTokens,omitempty"`
	// ResultTokens makes a cut when the tools' results that may be cut hold about
	// this many. The newest KeepResults are not among them, and only a limit on the
	// whole request cuts those. The presets keep 10.
	ResultTokens int64 `json:"resultTokens,omitempty"`
	KeepResults  int   `json:"keepResults"`
	// KeepTools names the tools whose results are never cut.
	KeepTools []string `json:"keepTools,omitempty"`
}

// UnmarshalJSON takes a preset's name, or an object. The object's fields
// override those of its "preset", or else those that p already has. An unknown
// field or an invalid result is MESSAGE_INVALID, and leaves p as it was.
func (p *Profile) UnmarshalJSON(data []byte) error {
	type fields Profile
	var object struct {
		Preset string `json:"preset"`
		fields
	}
	if json.Unmarshal(data, &object.Preset) == nil && object.Preset != "" {
		data = []byte("{}")
	} else if err := strictjson.Unmarshal(data, &object); err != nil {
		return invalid("the profile cannot be read: %v", err)
	}
	result := p.clone()
	if result.API == "" {
		result.KeepResults = keepResults
	}
	if object.Preset != "" {
		var err error
		if result, err = Preset(object.Preset); err != nil {
			return err
		}
	}
	if err := json.Unmarshal(data, (*fields)(&result)); err != nil {
		return invalid("the profile cannot be read: %v", err)
	}
	if err := result.validate(); err != nil {
		return err
	}
	*p = result
	return nil
}

// Accepts refuses a new message that holds an image if the model has no
// vision, with MESSAGE_IMAGES_NOT_ACCEPTED. Call it before the message is
// logged; images that are already in history become notes.
func (p Profile) Accepts(message interface{ HasImage() bool }) error {
	if len(p.ImageTypes) == 0 && message.HasImage() {
		return errcode.New(errcode.MessageImagesNotAccepted, "the model cannot see images; send the message without them, or choose a model with vision")
	}
	return nil
}

func (p Profile) clone() Profile {
	p.ImageTypes, p.DocumentTypes, p.KeepTools = slices.Clone(p.ImageTypes), slices.Clone(p.DocumentTypes), slices.Clone(p.KeepTools)
	return p
}

func (p Profile) validate() error {
	if dialect.APIs[string(p.API)] == nil {
		return invalid(`the profile's "api" is %.40q; use anthropic, openai, openai-chat, gemini or bedrock-converse, or start from a "preset"`, p.API)
	}
	for _, t := range p.ImageTypes {
		if !admission.IsImage(t) {
			return invalid("the profile's image type %.80q is not image/png, image/jpeg, image/gif or image/webp", t)
		}
	}
	for _, t := range p.DocumentTypes {
		if !strings.Contains(t, "/") || t != strings.ToLower(t) || strings.HasPrefix(t, "*") {
			return invalid("the profile's document type %.80q is not like application/pdf or text/*", t)
		}
	}
	switch {
	case min(p.MaxImageBytes, p.MaxDocumentBytes, p.MaxRequestBytes, p.ReserveBytes, p.MaxPixels, p.MaxFileBytes, p.InlineTextBytes, p.MaxTokens, p.ResultTokens) < 0,
		min(p.MaxSide, p.MaxImages, p.ManyImages, p.ManyMaxSide, p.DropStep, p.MaxPatches, p.MaxDocuments, p.MaxPages) < 0,
		min(p.KeepResults, p.MaxScreenshotSide, p.MaxScreenshotPatches, p.LargeModelPages) < 0:
		return invalid("the profile has a negative limit; use 0 for no limit")
	case strings.Trim(p.Detail, "abcdefghijklmnopqrstuvwxyz") != "":
		// The values are not listed, because OpenAI adds to them.
		return invalid(`the profile's "detail" is %.40q; use a word that the provider knows, such as low or high`, p.Detail)
	case p.MaxRequestBytes > 0 && p.ReserveBytes >= p.MaxRequestBytes:
		return invalid(`the profile reserves %d bytes of a request of %d, which leaves none for messages; lower "reserveBytes"`, p.ReserveBytes, p.MaxRequestBytes)
	}
	return nil
}

func (p *Profile) limitsTokens() bool { return p.MaxTokens > 0 || p.ResultTokens > 0 }

func (p *Profile) takesDocument(mediaType string) bool {
	family, _, _ := strings.Cut(mediaType, "/")
	return slices.Contains(p.DocumentTypes, mediaType) || slices.Contains(p.DocumentTypes, family+"/*")
}

// inlines reports whether a file is sent as a text block instead of a document. That is
// preferred for a CSV that fits, since OpenAI reads only the first thousand rows of a file.
func (p *Profile) inlines(ref attachment.Ref) bool {
	return p.InlineTextBytes > 0 && isText(ref.MediaType) &&
		(!p.takesDocument(ref.MediaType) || ref.MediaType == "text/csv" && ref.Bytes <= p.InlineTextBytes)
}

// within lowers n to a limit. A limit of zero is no limit.
func within[N int | int64](n, limit N) N {
	if limit == 0 {
		return n
	}
	return min(n, limit)
}

func exceeds[N int | int64](n, limit N) bool { return within(n, limit) < n }
