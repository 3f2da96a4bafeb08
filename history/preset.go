package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/base/lazy"
)

const (
	doc  = "application/msword"
	docx = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	xls  = "application/vnd.ms-excel"
	xlsx = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	pptx = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
)

const keepResults, claudePages = 10, 100

// largeClaude matches the models whose window holds a million tokens.
var largeClaude = lazy.Regexp(`^claude-(fable|mythos|(opus|sonnet)-(4-[6-9]\b|[5-9]))`)

// forModel returns the profile for a request that names a model.
func (p Profile) forModel(name string) Profile {
	if p.LargeModelPages > 0 && p.MaxPages == claudePages && largeClaude().MatchString(name) {
		p.MaxPages = p.LargeModelPages
	}
	return p
}

// presets returns new values, so that no caller shares a slice with another.
// Where a vendor writes MB, it is taken as a million bytes, the safer reading.
func presets() map[string]Profile {
	const mb = 1_000_000
	all := []string{admission.PNG, admission.JPEG, admission.GIF, admission.WebP}
	documents := []string{pdf, "text/*", "application/json"}

	anthropic := Profile{
		API: Anthropic, ImageTypes: all, MaxImageBytes: 10 * mb, MaxSide: 8000, MaxImages: 100, ManyImages: 20, ManyMaxSide: 2000,
		MaxScreenshotSide: 2576, MaxScreenshotPatches: 4784,
		DocumentTypes: documents, MaxPages: claudePages, PagesCountAsImages: true, MaxRequestBytes: 32 * mb,
	}
	bedrock := anthropic
	bedrock.MaxImageBytes, bedrock.MaxRequestBytes, bedrock.ManyCountsDocuments = 5<<20, 20*mb, true
	vertex := bedrock
	vertex.MaxRequestBytes = 30 * mb
	anthropic.LargeModelPages = 600

	// Converse takes images of 3.75 MB and documents of 4.5 MB, before base64.
	// The limit on pages is that of the Claude models behind it.
	converse := Profile{
		API: BedrockConverse, ImageTypes: all, MaxImageBytes: 5 * mb, MaxSide: 8000, MaxImages: 20,
		ManyImages: 20, ManyMaxSide: 2000, ManyCountsDocuments: true, MaxScreenshotSide: 2576, MaxScreenshotPatches: 4784,
		DocumentTypes: slices.Concat(documents, []string{doc, docx, xls, xlsx}), MaxFileBytes: 6 * mb, MaxDocuments: 5, MaxPages: claudePages, PagesCountAsImages: true,
		MaxRequestBytes: 20 * mb,
	}

	openAI := Profile{
		API: OpenAIResponses, ImageTypes: all, MaxSide: 65_535, MaxPatches: 30_000, MaxImages: 1500,
		DocumentTypes: []string{pdf}, MaxDocumentBytes: 50 * mb, InlineTextBytes: 256 << 10,
		MaxRequestBytes: 512 * mb,
	}
	chat := openAI
	chat.API = OpenAIChat
	openAI.DocumentTypes = []string{pdf, doc, docx, xls, xlsx, pptx, "text/csv"}

	// A gateway may pass a request to any provider, so it gets Claude's limits, which are the lowest.
	openRouter := bedrock
	openRouter.API, openRouter.ToolImages, openRouter.DocumentTypes, openRouter.InlineTextBytes = OpenAIChat, true, []string{pdf}, chat.InlineTextBytes

	gemini := Profile{
		API: Gemini, ImageTypes: []string{admission.PNG, admission.JPEG, admission.WebP}, MaxImages: 3000,
		MaxPages: 1000, MaxFileBytes: base64Bytes(50 * mb), MaxRequestBytes: 100 * mb,
		DocumentTypes: slices.Concat(documents, []string{
			"image/heic", "image/heif", "video/mp4", "video/mpeg", "video/quicktime", "video/webm", "video/x-flv", "video/3gpp",
			"video/mpg", "video/wmv", "video/mov", "video/avi",
			"audio/wav", "audio/mp3", "audio/mpeg", "audio/aac", "audio/ogg", "audio/flac", "audio/aiff", "audio/mp4", "audio/webm",
		}),
	}
	geminiVertex := gemini
	geminiVertex.MaxImageBytes, geminiVertex.MaxRequestBytes = 7*mb, 20*mb

	return map[string]Profile{
		"anthropic": anthropic, "anthropic-bedrock": bedrock, "anthropic-vertex": vertex,
		"bedrock-converse": converse, "openai": openAI, "openai-chat": chat, "openrouter": openRouter,
		"gemini": gemini, "gemini-vertex": geminiVertex,
	}
}

// Presets returns the names that [Preset] takes, in order.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

// Preset returns a provider's published limits, which later releases may bring
// up to date. An unknown name is MESSAGE_INVALID.
func Preset(name string) (Profile, error) {
	p, ok := presets()[name]
	if !ok {
		return Profile{}, invalid("there is no preset %.40q; use one of %s", name, strings.Join(Presets(), ", "))
	}
	p.ReserveBytes, p.KeepResults = 256<<10, keepResults
	return p, nil
}
