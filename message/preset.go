package message

import (
	"maps"
	"slices"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/request/plan"
)

const (
	pdf  = plan.PDF
	doc  = "application/msword"
	docx = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	xls  = "application/vnd.ms-excel"
	xlsx = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
)

// presets returns new values, so that no caller shares a slice with another.
// Where a vendor writes MB, it is taken as a million bytes, the safer reading.
func presets() map[string]Profile {
	const mb, reserve = 1_000_000, 256 << 10
	all := []string{admission.PNG, admission.JPEG, admission.GIF, admission.WebP}
	documents := []string{pdf, "text/*", "application/json"}

	anthropic := Profile{
		API: Anthropic, ImageTypes: all, MaxImageBytes: 10 * mb, MaxSide: 8000, MaxImages: 100, ManyImages: 20, ManyMaxSide: 2000,
		DocumentTypes: documents, MaxPages: 100, PagesCountAsImages: true, MaxRequestBytes: 32 * mb, ReserveBytes: reserve,
	}
	bedrock := anthropic
	bedrock.MaxImageBytes, bedrock.MaxRequestBytes, bedrock.ManyCountsDocuments = 5<<20, 20*mb, true
	vertex := bedrock
	vertex.MaxRequestBytes = 30 * mb

	// Converse takes images of 3.75 MB and documents of 4.5 MB, before base64.
	// The limit on pages is that of the Claude models behind it.
	converse := Profile{
		API: BedrockConverse, ImageTypes: all, MaxImageBytes: 5 * mb, MaxSide: 8000, MaxImages: 20,
		ManyImages: 20, ManyMaxSide: 2000, ManyCountsDocuments: true,
		DocumentTypes: slices.Concat(documents, []string{doc, docx, xls, xlsx}), MaxFileBytes: 6 * mb, MaxDocuments: 5, MaxPages: 100, PagesCountAsImages: true,
		MaxRequestBytes: 20 * mb, ReserveBytes: reserve,
	}

	openAI := Profile{
		API: OpenAIResponses, ImageTypes: all, MaxSide: 65_535, MaxPatches: 30_000, MaxImages: 1500,
		DocumentTypes: []string{pdf}, MaxDocumentBytes: 50 * mb, InlineTextBytes: 256 << 10,
		MaxRequestBytes: 512 * mb, ReserveBytes: reserve,
	}
	chat := openAI
	chat.API = OpenAIChat

	gemini := Profile{
		API: Gemini, ImageTypes: []string{admission.PNG, admission.JPEG, admission.WebP}, MaxImages: 3000,
		MaxPages: 1000, MaxRequestBytes: 20 * mb, ReserveBytes: reserve,
		DocumentTypes: slices.Concat(documents, []string{
			"image/heic", "image/heif", "video/mp4", "video/mpeg", "video/quicktime", "video/webm", "video/x-flv", "video/3gpp",
			"video/mpg", "video/wmv", "video/mov", "video/avi",
			"audio/wav", "audio/mp3", "audio/mpeg", "audio/aac", "audio/ogg", "audio/flac", "audio/aiff", "audio/mp4", "audio/webm",
		}),
	}
	geminiVertex := gemini
	geminiVertex.MaxImageBytes = 7 * mb

	return map[string]Profile{
		"anthropic": anthropic, "anthropic-bedrock": bedrock, "anthropic-vertex": vertex,
		"bedrock-converse": converse, "openai": openAI, "openai-chat": chat,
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
	return p, nil
}
