package history

import (
	"bytes"

	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/text/bom"
)

// An input is JSON that has been indexed: all of a call's, or a batch of a stream's lines.
type input struct {
	text      []byte
	index     *jsonindex.Index
	documents []jsonindex.Value
	torn      []jsonindex.TornLine

	// These carry over from a stream's earlier batches.
	calls           dialect.Calls
	documentsBefore int
}

// parse reads a document, or a stream of them. In JSON Lines it passes over the lines
// that are not JSON. If those outnumber the lines that are objects, the text is taken
// for one malformed document, and refused.
func parse(text []byte) (*input, error) {
	index, err := jsonindex.Parse(text)
	if err == nil {
		return &input{text: text, index: index, documents: index.Documents(), calls: dialect.Calls{}}, nil
	}
	if in, linesErr := parseLines(text, 0); linesErr == nil {
		whole := 0 // the lines that are objects
		for _, d := range in.documents {
			if d.IsObject() && (d.Offset() < len(bom.UTF8+"{") || text[d.Offset()-1] == '\n') {
				whole++
			}
		}
		if whole >= len(in.torn) && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
			return in, nil
		}
	}
	return nil, invalid("the document cannot be read as JSON: %v", err)
}

func parseLines(text []byte, linesBefore int) (*input, error) {
	index, torn, err := jsonindex.ParseLines(text, linesBefore)
	if err != nil {
		return nil, invalid("the document cannot be read as JSON: %v", err)
	}
	return &input{text: text, index: index, documents: index.Documents(), torn: torn, calls: dialect.Calls{}}, nil
}

// find walks documents that make up one history, given the calls that came before them.
func find(documents []jsonindex.Value, calls dialect.Calls) (*dialect.Found, error) {
	found := dialect.Find(documents, calls)
	if len(found.Slots) > dialect.MaxMedia {
		return nil, invalid("the document has more than %d images and files; divide it", dialect.MaxMedia)
	}
	return found, nil
}
