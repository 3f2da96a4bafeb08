package server

import (
	"io"
	"mime"
	"mime/multipart"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
)

// framingBytes is what a body may hold besides its files.
const framingBytes = 1 << 20

// attached is one item of an upload's reply.
type attached struct {
	Name string         `json:"name"`
	Ref  attachment.Ref `json:"ref"`
}

func attach(c *call) (err error) {
	attachments, encoding := c.uploads(), c.parameters.charset()
	var inputs []admission.Input
	switch contentType := strings.ToLower(c.request.Header.Get("Content-Type")); {
	case c.parameters.err != nil:
		err = c.parameters.err
	case strings.HasPrefix(contentType, "multipart/"):
		inputs, err = readMultipart(c, encoding)
	case encoding != "":
		err = errcode.New(problem.BadRequest, "charset converts the files of a multipart/form-data body only; send them so (curl -F file=@table.csv)")
	case strings.HasPrefix(contentType, "image/") || strings.HasPrefix(contentType, "application/octet-stream"):
		err = errcode.New(problem.UnsupportedBody, "send files as multipart/form-data (curl -F file=@shot.png), or as application/json with base64")
	case c.request.ContentLength != 0: // an empty body holds no file, which is reported below
		inputs, err = readInline(c)
	}
	if err != nil {
		return err
	}
	if len(inputs) == 0 {
		return errcode.New(problem.BadRequest, `the request holds no file; send multipart parts that have a filename (curl -F file=@shot.png), or JSON with "attachments"`)
	}
	refs, err := attachments.Admit(c.ctx, inputs)
	items := make([]attached, len(refs))
	for i, ref := range refs {
		items[i] = attached{Name: admission.CleanName(inputs[i].Name), Ref: ref}
	}
	return sendJSON(c, items, err)
}

// uploads returns the store that a request's files go to: the session's, so that they
// are erased with it, or with "shared" the tenant's.
func (c *call) uploads() *attachment.Store {
	if c.parameters.flag("shared") {
		return c.stores.Attachments()
	}
	return c.attachments
}

// An inlineFile is a file in a JSON body.
type inlineFile struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Base64    string `json:"base64"`
}

func (f inlineFile) input() admission.Input {
	return admission.Input{Name: f.Name, MediaType: f.MediaType, Base64: f.Base64}
}

// filesJSON describes a body that holds inline files.
func (c *call) filesJSON() jsonKind {
	return jsonKind{lane: mediaLane, limit: c.maxJSONBytes(), advice: "send fewer files at a time, or send them to /v1/attachments as multipart"}
}

func readInline(c *call) ([]admission.Input, error) {
	var batch struct {
		Attachments []inlineFile `json:"attachments"`
	}
	if err := readJSON(c, c.filesJSON(), &batch); err != nil {
		return nil, err
	}
	inputs := make([]admission.Input, len(batch.Attachments))
	for i, f := range batch.Attachments {
		inputs[i] = f.input()
	}
	return inputs, nil
}

func readMultipart(c *call, encoding string) ([]admission.Input, error) {
	_, parameters, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type"))
	if parameters["boundary"] == "" {
		return nil, errcode.New(problem.BadRequest, "the multipart Content-Type names no boundary; let the HTTP client set that header")
	}
	limits := c.attachments.Limits()
	body, err := c.receive(limits.MaxBatchBytes+framingBytes, errcode.New(errcode.AttachmentBatchTooLarge,
		"the upload is over the limits of %d bytes a batch and %d a file; send fewer or smaller files", limits.MaxBatchBytes, limits.MaxBytes))
	if err != nil {
		return nil, err
	}
	// The file that is being read is briefly held twice, as its pieces are joined.
	if err := c.reserve(mediaLane, body.Size()+min(body.Size(), limits.MaxBytes)); err != nil {
		return nil, err
	}
	// Package multipart takes an io.EOF inside a part's header for the proper end,
	// which would admit half a batch. So its reader ends with another error.
	parts := multipart.NewReader(io.MultiReader(body, strings.NewReader("\r\n"), failingReader{io.ErrUnexpectedEOF}), parameters["boundary"])
	batch := admission.NewBatch(limits)
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a missing last boundary
			return batch.Inputs(), nil
		}
		if err == nil {
			err = addPart(batch, part, encoding)
		}
		if err != nil && errcode.Of(err) == "" {
			err = errcode.Wrap(errcode.AttachmentInvalidEncoding, err, "the multipart body is malformed or ends early, so none of it was kept; send it again")
		}
		if err != nil {
			return nil, err
		}
	}
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// addPart adds any part but a form's text field.
func addPart(batch *admission.Batch, part *multipart.Part, encoding string) error {
	// Part.FileName would cut a URL at a slash in its query.
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	name, isFile := disposition["filename"]
	mediaType := part.Header.Get("Content-Type")
	if !isFile && part.FormName() != "" && (mediaType == "" || strings.HasPrefix(mediaType, "text/plain")) {
		return nil
	}
	file, err := charset.NewReader(part, encoding)
	if err != nil {
		return err
	}
	if encoding != "" {
		mediaType, _, _ = strings.Cut(mediaType, ";") // or admission would convert it again, from the part's own charset
	}
	return batch.Add(admission.CleanName(name), mediaType, file, -1)
}
