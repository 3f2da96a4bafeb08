package server

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

const (
	// maxResultBytes caps a page or a search result. Its cursor goes on from there.
	maxResultBytes = 1 << 20
	// resultGrowth is the most memory that a byte of one takes in a reply, where a
	// control character is six bytes and a short line is a whole JSON object.
	resultGrowth = 32
)

func (c *call) locator() spill.Locator {
	return spill.Locator(layout.LocatorPrefix + c.request.PathValue("ns") + "/" + c.request.PathValue("id"))
}

func getSpill(c *call) error {
	if err := c.reserve(downloadLane, 0); err != nil {
		return err
	}
	etag := `"` + c.request.PathValue("id") + `"`
	part, isRange := requestedRange(c.request, etag)
	wanted := part
	if c.request.Method == http.MethodHead {
		wanted = store.Range{Length: 1} // enough to learn the size, and that the spill is there
	}
	text, size, err := c.stores.Spills().ReadRange(c.ctx, c.grant.Scope, c.locator(), wanted)
	if err != nil {
		return err
	}
	defer text.Close()

	h, status := c.reply.Header(), http.StatusOK
	offset, length := part.Within(size)
	switch {
	case isRange && length == 0:
		h.Set("Content-Range", fmt.Sprintf("bytes */%d", size))
		return errcode.New(problem.RangeNotSatisfiable, "the range starts past the end of the text, which is %d bytes", size)
	case isRange:
		h.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, offset+length-1, size))
		status = http.StatusPartialContent
	}
	h.Set("Accept-Ranges", "bytes")
	h.Set("Etag", etag)
	h.Set("Content-Disposition", "attachment")
	c.reply.Begin(status, "text/plain; charset=utf-8", length)
	_, err = io.Copy(c.reply, text)
	return err
}

var rangePattern = lazy.Regexp(`^bytes=(\d{0,18})-(\d{0,18})$`)

// requestedRange reads a Range header of one range. Any other is ignored, as HTTP
// allows. [http.ServeContent] is not used, because it sends its status before it
// reads, and so could not report a spill that is gone or damaged.
func requestedRange(r *http.Request, etag string) (part store.Range, isRange bool) {
	m := rangePattern().FindStringSubmatch(r.Header.Get("Range"))
	if m == nil || cmp.Or(r.Header.Get("If-Range"), etag) != etag {
		return store.Range{}, false
	}
	first, noFirst := strconv.ParseInt(m[1], 10, 64)
	last, noLast := strconv.ParseInt(m[2], 10, 64)
	switch {
	case noFirst != nil:
		return store.Range{Offset: -last}, last > 0
	case noLast != nil:
		return store.Range{Offset: first}, true
	case last < first:
		return store.Range{}, false
	}
	return store.Range{Offset: first, Length: last - first + 1}, true
}

// resultBytes returns the bytes that a page or a search result may hold.
func (c *call) resultBytes() int {
	return min(cmp.Or(c.parameters.integer("maxBytes", 1), c.stores.Spills().Limits().PageBytes), maxResultBytes)
}

func pageSpill(c *call) error {
	p := &c.parameters
	request := spill.PageRequest{
		Line: p.number("line", 1), Offset: p.number("offset", 0), Tail: p.number("tail", 1),
		Lines: p.number("lines", 1), MaxBytes: c.resultBytes(), ForModel: p.flag("forModel"),
	}
	if err := c.reserve(quickLane, resultGrowth*int64(request.MaxBytes)); err != nil {
		return err
	}
	page, err := c.stores.Spills().Page(c.ctx, c.grant.Scope, c.locator(), request)
	return sendJSON(c, page, err)
}
