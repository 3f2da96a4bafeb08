package server

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/spool"
	"github.com/pannier/pannier/internal/base/strictjson"
)

// copyBody copies the request's body to dst, or fails with tooLarge past limit
// bytes. A declared length is judged first, before the client has uploaded anything.
func (c *call) copyBody(dst io.Writer, limit int64, tooLarge error) error {
	if c.request.ContentLength > limit {
		return tooLarge
	}
	n, err := io.Copy(dst, io.LimitReader(c.body, limit+1))
	if n > limit {
		return tooLarge
	}
	return err
}

// newSpool returns a spool that lasts until the call ends. It holds a body while
// that arrives, so that a slow client holds almost no memory.
func (c *call) newSpool() *spool.Spool {
	body := spool.New(spool.Config{
		InMemory: 64 << 10, Prefix: "pannier-body-",
		Failure: "the body could not be written to the service's temp folder; free some space there, or point TMPDIR elsewhere",
	})
	c.atEnd(body.Close)
	return body
}

func tooLong(limit int64, advice string) error {
	return errcode.New(problem.RequestTooLarge, "the body is over this route's limit of %d bytes; %s", limit, advice)
}

// A jsonBody is a JSON body that has arrived, and has not been decoded yet.
type jsonBody struct {
	*spool.Spool
	survey
}

// maxValues bounds a body's JSON values, since even "0," takes memory once decoded.
const maxValues = 1_000_000

// receiveJSON ignores the Content-Type, since curl's default is that of a form.
func (c *call) receiveJSON(limit int64, advice string) (*jsonBody, error) {
	b := &jsonBody{Spool: c.newSpool()}
	err := c.copyBody(io.MultiWriter(b.Spool, &b.survey), limit, tooLong(limit, advice))
	if err == nil && b.values > maxValues {
		err = errcode.New(problem.RequestTooLarge, "the body has more than %d JSON values; %s", maxValues, advice)
	}
	return b, err
}

// memory is what a body takes while it is worked on: its text, the strings and
// files decoded from that, and a small struct for each value.
func (b *jsonBody) memory() int64 { return 3*b.Size() + 64*b.values }

// readSmall returns a body that is short enough to hold without waiting for memory.
func (c *call) readSmall() ([]byte, error) {
	var body bytes.Buffer
	err := c.copyBody(&body, maxSmallBytes, tooLong(maxSmallBytes, "send shorter arguments"))
	return body.Bytes(), err
}

const maxSmallBytes = 64 << 10

func readSmallJSON[T any](c *call, v *T) error {
	body, err := c.readSmall()
	if err != nil {
		return err
	}
	return decodeJSON(bytes.NewReader(body), v)
}

func decodeJSON[T any](r io.Reader, v *T) error {
	d := json.NewDecoder(unicode.UTF8BOM.NewDecoder().Reader(r))
	d.DisallowUnknownFields()
	if err := d.Decode(v); errcode.Of(err) != "" {
		return err // from a type that decodes itself
	} else if err != nil {
		return errcode.New(problem.BadRequest, "the body cannot be used: %s; /openapi.json describes it", strictjson.Explain(err))
	}
	if _, err := d.Token(); err != io.EOF {
		return errcode.New(problem.BadRequest, "the body goes on after its JSON object; send one object")
	}
	return nil
}

// A survey is a writer that learns from JSON, as it passes, how much memory its
// request will need. It does not check that the JSON is valid.
type survey struct {
	values     int64
	referenced int64 // the sizes that references to attachments state, added up

	inString, escaped bool
	field             []byte // the start of the current field or element
}

// statedSize finds the size in a durable message's reference, or in a stowed one.
var statedSize = regexp.MustCompile(`^\s*"bytes"\s*:\s*(\d{1,10})|"attachment:.*bytes=(\d{1,10})`)

func (s *survey) Write(p []byte) (int, error) {
	const longestReference = 256
	for _, b := range p {
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.inString, s.escaped = b != '"', b == '\\'
		case b == '"':
			s.inString = true
		case b == ',' || b == '}' || b == ']':
			s.endField()
			continue
		case b == '{' || b == '[':
			s.field = s.field[:0]
			continue
		}
		if len(s.field) < longestReference && b != ' ' {
			s.field = append(s.field, b)
		}
	}
	return len(p), nil
}

func (s *survey) endField() {
	s.values++
	if bytes.Contains(s.field, []byte("bytes")) {
		if m := statedSize.FindSubmatch(s.field); m != nil {
			size, _ := strconv.ParseInt(string(m[1])+string(m[2]), 10, 64) // one of the two is digits
			s.referenced += size
		}
	}
	s.field = s.field[:0]
}
