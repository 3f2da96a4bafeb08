package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/request/pdfcheck"
)

// PDF is the media type of a PDF.
const PDF = "application/pdf"

// document returns the outcome of any file that is not an image.
func (j *job) document(ctx context.Context, c *candidate, content attachment.Content) (o Outcome, err error) {
	switch {
	case IsText(c.Ref.MediaType):
		o, err = j.text(ctx, c, content)
	case c.Ref.MediaType == PDF:
		o, err = j.pdf(ctx, c, content)
	default:
		o, err = j.send(ctx, content, conversion{mediaType: c.Ref.MediaType})
	}
	if err != nil || o.Action == Noted {
		return o, err
	}
	if o.MediaType != "" && o.payloadBytes() > j.oneDocumentBytes() || c.cost(o) > max(j.room, 0) {
		return c.tooLargeNote(), nil
	}
	return o, nil
}

// pdf sends a PDF as it is, unless it is known that the provider would refuse it.
func (j *job) pdf(ctx context.Context, c *candidate, content attachment.Content) (Outcome, error) {
	checked, err := j.convert(ctx, content, "pdf", func(original []byte) (conversion, error) {
		pages, err := pdfcheck.Pages(ctx, original, j.decodeMemory)
		switch {
		case errors.Is(err, pdfcheck.ErrPassword):
			return conversion{problem: err.Error(), reasons: []string{ReasonPassword}}, nil
		case errors.Is(err, pdfcheck.ErrCutShort), errors.Is(err, pdfcheck.ErrNoPages):
			return conversion{problem: err.Error(), reasons: []string{ReasonMalformed}}, nil
		}
		return conversion{mediaType: PDF, pages: pages, usable: true}, err
	})
	switch {
	case err != nil:
		return Outcome{}, err
	case !checked.usable:
		return c.Note(checked.problem, checked.reasons...), nil
	case exceeds(checked.pages, j.MaxPages):
		return c.Note(fmt.Sprintf("it has %d pages, and this model takes %d", checked.pages, j.MaxPages), ReasonPages), nil
	}
	return j.send(ctx, content, checked)
}
