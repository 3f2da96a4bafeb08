package message

import (
	"cmp"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/request/plan"
)

// pieces is JSON text in parts. An attachment's payload is one part, so it is
// neither copied nor scanned until it is written. Base64 and valid media types
// need no escaping; all other text goes through plan.Quote.
type pieces []string

func (p pieces) size() (n int64) {
	for _, piece := range p {
		n += int64(len(piece))
	}
	return n
}

// A dialect describes the JSON in which one API takes messages.
type dialect struct {
	assistant string // the API's name for the assistant's role
	content   string // the field that lists a message's blocks

	// flatAssistant gives an assistant's message one string instead of blocks.
	flatAssistant bool
	// quotesText sends a text file as a JSON string instead of base64.
	quotesText bool

	text            string // the start of a text block, before its string
	image, document func(Block) pieces
}

var dialects = map[API]dialect{
	Anthropic: {
		assistant: "assistant", content: "content", quotesText: true,
		text: `{"type":"text","text":`,
		image: func(b Block) pieces {
			return pieces{`{"type":"image","source":{"type":"base64","media_type":"` + b.MediaType + `","data":"`, b.encoded, `"}}`}
		},
		document: func(b Block) pieces {
			open := `{"type":"document",`
			if b.Name != "" {
				open += `"title":` + plan.Quote(b.Name) + `,`
			}
			if b.quoted != "" {
				return pieces{open + `"source":{"type":"text","media_type":"text/plain","data":`, b.quoted, `}}`}
			}
			return pieces{open + `"source":{"type":"base64","media_type":"` + b.MediaType + `","data":"`, b.encoded, `"}}`}
		},
	},
	OpenAIResponses: {
		assistant: "assistant", content: "content", flatAssistant: true,
		text: `{"type":"input_text","text":`,
		image: func(b Block) pieces {
			return pieces{`{"type":"input_image","detail":"` + cmp.Or(b.detail, "auto") + `","image_url":"` + b.urlPrefix(), b.encoded, `"}`}
		},
		document: func(b Block) pieces {
			return pieces{`{"type":"input_file","filename":` + plan.Quote(b.filename()) + `,"file_data":"` + b.urlPrefix(), b.encoded, `"}`}
		},
	},
	OpenAIChat: {
		assistant: "assistant", content: "content", flatAssistant: true,
		text: `{"type":"text","text":`,
		image: func(b Block) pieces {
			open := `{"type":"image_url","image_url":{`
			if b.detail != "" {
				open += `"detail":"` + b.detail + `",`
			}
			return pieces{open + `"url":"` + b.urlPrefix(), b.encoded, `"}}`}
		},
		document: func(b Block) pieces {
			return pieces{`{"type":"file","file":{"filename":` + plan.Quote(b.filename()) + `,"file_data":"` + b.urlPrefix(), b.encoded, `"}}`}
		},
	},
	Gemini: {
		assistant: "model", content: "parts",
		text: `{"text":`, image: inlineData, document: inlineData,
	},
	BedrockConverse: {
		assistant: "assistant", content: "content",
		text: `{"text":`, image: converseImage, document: converseDocument,
	},
}

func inlineData(b Block) pieces {
	return pieces{`{"inlineData":{"mimeType":"` + b.MediaType + `","data":"`, b.encoded, `"}}`}
}

func (b Block) urlPrefix() string { return "data:" + b.MediaType + ";base64," }

// filename is never empty, as OpenAI needs one.
func (b Block) filename() string {
	if b.MediaType == pdf {
		return cmp.Or(b.Name, "document.pdf")
	}
	return cmp.Or(b.Name, "document")
}

func (d dialect) block(b Block) pieces {
	switch {
	case b.MediaType == "" && b.quoted != "":
		return pieces{d.text, b.quoted, `}`}
	case b.MediaType == "":
		return pieces{d.text, plan.Quote(b.Text), `}`}
	case admission.IsImage(b.MediaType):
		return d.image(b)
	}
	return d.document(b)
}

func (d dialect) list(turns []Turn) pieces {
	out := pieces{"["}
	for i, turn := range turns {
		if i > 0 {
			out = append(out, ",")
		}
		role := string(User)
		if turn.Role == Assistant {
			role = d.assistant
		}
		out = append(out, `{"role":"`, role, `","`, d.content, `":`)
		out = append(d.appendContent(out, turn), "}")
	}
	return append(out, "]")
}

func (d dialect) appendContent(out pieces, turn Turn) pieces {
	if turn.Role == Assistant && d.flatAssistant {
		texts := make([]string, len(turn.Blocks))
		for i, b := range turn.Blocks {
			texts[i] = b.Text
		}
		return append(out, plan.Quote(strings.Join(texts, "\n\n")))
	}
	out = append(out, "[")
	for i, b := range turn.Blocks {
		if i > 0 {
			out = append(out, ",")
		}
		out = append(out, d.block(b)...)
	}
	return append(out, "]")
}
