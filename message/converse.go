package message

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pannier/pannier/internal/request/plan"
)

// converseFormats names the documents that Bedrock's Converse API takes. Text
// files of every kind are sent as text/plain.
var converseFormats = map[string]string{pdf: "pdf", "text/plain": "txt", doc: "doc", docx: "docx", xls: "xls", xlsx: "xlsx"}

func converseImage(b Block) pieces {
	return pieces{`{"image":{"format":"` + strings.TrimPrefix(b.MediaType, "image/") + `","source":{"bytes":"`, b.encoded, `"}}}`}
}

// converseDocument returns two blocks. Converse refuses a message that has a
// document and no text, and a document's name that is repeated or holds so much
// as a dot. So the document is named by its place, and a text gives its real name.
func converseDocument(b Block) pieces {
	name := fmt.Sprintf("document %d-%d", b.turn+1, b.slot+1)
	caption := plan.Quote(fmt.Sprintf("[%s is %q]", name, b.filename()))
	_, subtype, _ := strings.Cut(b.MediaType, "/")
	format := cmp.Or(converseFormats[b.MediaType], subtype)
	return pieces{`{"text":` + caption + `},{"document":{"format":"` + format + `","name":"` + name + `","source":{"bytes":"`, b.encoded, `"}}}`}
}
