package server

import (
	"encoding/json"
	"io"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/spool"
	"github.com/pannier/pannier/internal/base/strictjson"
	"github.com/pannier/pannier/internal/text/bom"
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

// receive spools the whole body, or fails with tooLarge past limit bytes.
func (c *call) receive(limit int64, tooLarge error) (*io.SectionReader, error) {
	body := c.newSpool()
	err := c.copyBody(body, limit, tooLarge)
	return body.Reader(), err
}

func tooLong(limit int64, advice string) error {
	return errcode.New(problem.RequestTooLarge, "the body is over this route's limit of %d bytes; %s", limit, advice)
}

const (
	maxValues = 1_000_000
	// valueBytes is the most memory that a value takes besides its text. The costliest
	// are those of an image's block, in a request that is fitted to a model.
	valueBytes = 768
)

// A jsonKind is what a route's JSON body may be, and where it waits for memory.
type jsonKind struct {
	lane   lane
	limit  int64  // on its bytes
	advice string // for a body that is over a limit
	growth int64  // the most base64 that the reply may hold of the attachments that the body names
}

// receiveJSON receives a body, and waits for the memory to work on it: its text, the
// strings and files decoded from that, what is kept about each value, and its growth.
// It ignores the Content-Type, since curl's default is that of a form.
func (c *call) receiveJSON(k jsonKind) (*io.SectionReader, error) {
	body, err := c.receive(k.limit, tooLong(k.limit, k.advice))
	if err != nil {
		return nil, err
	}
	s, err := surveyJSON(body)
	if err != nil {
		return nil, err
	}
	if s.values > maxValues {
		return nil, errcode.New(problem.RequestTooLarge,
			"the body has more than %d JSON values or lines, where a locator counts as %d; %s", maxValues, locatorValues, k.advice)
	}
	return body, c.reserve(k.lane, 3*body.Size()+valueBytes*s.values+min(s.referenced/3*4, k.growth))
}

// readJSON decodes the body, once there is memory for it.
func readJSON[T any](c *call, k jsonKind, v *T) error {
	body, err := c.receiveJSON(k)
	if err != nil {
		return err
	}
	return decodeJSON(body, v)
}

// The limits on a list of items to keep, or of links to sign.
const (
	maxListItems = 1000
	maxListBytes = 1 << 20
	listAdvice   = "send at most 1,000 items at a time"
)

func checkListLength(n int) error {
	if n > maxListItems {
		return errcode.New(problem.RequestTooLarge, "the body has %d items; %s", n, listAdvice)
	}
	return nil
}

const maxSmallBytes = 64 << 10

// readSmall returns a body that is short enough to hold without waiting for memory.
func (c *call) readSmall() ([]byte, error) {
	body, err := c.receive(maxSmallBytes, tooLong(maxSmallBytes, "send shorter arguments"))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(body)
}

func decodeJSON[T any](r io.Reader, v *T) error {
	d := json.NewDecoder(bom.Reader(r))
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
