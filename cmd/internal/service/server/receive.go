package server

import (
	"bytes"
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

func tooLong(limit int64, advice string) error {
	return errcode.New(problem.RequestTooLarge, "the body is over this route's limit of %d bytes; %s", limit, advice)
}

// A jsonBody is a JSON body that has arrived, and has not been decoded yet.
type jsonBody struct {
	*spool.Spool
	survey
}

const (
	maxValues = 1_000_000
	// valueBytes is the most memory that a value takes besides its text. The costliest
	// are those of an image's block, in a request that is fitted to a model.
	valueBytes = 768
)

// receiveJSON ignores the Content-Type, since curl's default is that of a form.
func (c *call) receiveJSON(limit int64, advice string) (b jsonBody, err error) {
	b.Spool = c.newSpool()
	if err := c.copyBody(b.Spool, limit, tooLong(limit, advice)); err != nil {
		return b, err
	}
	if b.survey, err = surveyJSON(b.Reader()); b.values > maxValues {
		err = errcode.New(problem.RequestTooLarge, "the body has more than %d JSON values; %s", maxValues, advice)
	}
	return b, err
}

// memory is what a body takes while it is worked on: its text, the strings and
// files decoded from that, and what is kept about each value.
func (b jsonBody) memory() int64 { return 3*b.Size() + valueBytes*b.values }

// readJSON decodes the body, once there is memory for it in a lane.
func readJSON[T any](c *call, l lane, limit int64, advice string, v *T) error {
	body, err := c.receiveJSON(limit, advice)
	if err == nil {
		err = c.reserve(l, body.memory())
	}
	if err != nil {
		return err
	}
	return decodeJSON(body.Reader(), v)
}

// The limits on a list of items to keep, or of links to sign.
const (
	maxListItems = 1000
	maxListBytes = 1 << 20
	listAdvice   = "send at most 1,000 items at a time"
)

func readListJSON[T any](c *call, l lane, v *T) error {
	return readJSON(c, l, maxListBytes, listAdvice, v)
}

func checkListLength(n int) error {
	if n > maxListItems {
		return errcode.New(problem.RequestTooLarge, "the body has %d items; %s", n, listAdvice)
	}
	return nil
}

// readSmall returns a body that is short enough to hold without waiting for memory.
func (c *call) readSmall() ([]byte, error) {
	var body bytes.Buffer
	err := c.copyBody(&body, maxSmallBytes, tooLong(maxSmallBytes, "send shorter arguments"))
	return body.Bytes(), err
}

const maxSmallBytes = 64 << 10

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
