package jsonindex

import (
	"bytes"
	"fmt"
)

// A TornLine is a line of JSON Lines that is not JSON, as a crash leaves one.
type TornLine struct {
	Document int // its position among the documents, from 0
	Offset   int
	Err      error
}

// ParseLines indexes each line of a text by itself, and skips those that are not
// JSON. Errors count so many lines before the text. Only passing a limit fails the call.
func ParseLines(text []byte, linesBefore int) (*Index, []TornLine, error) {
	if len(text) > MaxBytes {
		return nil, nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	p := parser{maxValues: MaxValues, linesBefore: linesBefore}
	var torn []TornLine
	for line := range bytes.Lines(text) {
		p.text = text[:p.lineStart+len(line)]
		nodes, marks, position := p.nodes.len, len(p.marks), p.position
		if err := p.documents(); p.pastLimit {
			return nil, nil, err
		} else if err != nil {
			p.nodes.truncate(nodes)
			p.marks, p.position = p.marks[:marks], position+1
			torn = append(torn, TornLine{int(position), p.lineStart, err})
		}
		p.at, p.lineStart, p.linesBefore = len(p.text), len(p.text), p.linesBefore+1
	}
	return &p.Index, torn, nil
}
