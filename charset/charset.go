// Package charset converts text to UTF-8 on its way into a store, so that it
// can be searched and sent to a model. Of Pannier's packages it may import errcode
// and the internal mediatype.
package charset

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/mediatype"
)

// NewReader returns r's text, converted from the named charset to UTF-8. The
// names are those that browsers know, such as utf-16, windows-1252, shift_jis
// and gbk; any other is [errcode.CharsetUnknown]. An empty name returns r.
//
// A byte order mark overrides the name, and is dropped. Bytes that the charset
// does not define become U+FFFD. An image, a PDF or a file of another known
// binary format passes unchanged, so one name can serve a mixed batch.
//
// NewReader itself reads nothing, so it can check a name with a nil r.
func NewReader(r io.Reader, name string) (io.Reader, error) {
	if name == "" {
		return r, nil
	}
	from, err := htmlindex.Get(name)
	// Browsers map a few unsafe charsets to Replacement, which drops all the text.
	if err != nil || from == encoding.Replacement {
		return nil, errcode.New(errcode.CharsetUnknown,
			"the charset %.40q is not known; use a name such as utf-16, windows-1252, shift_jis, gbk, big5 or euc-kr", name)
	}
	return &reader{src: r, from: from}, nil
}

// signatureBytes is how much of a file decides whether it is text.
const signatureBytes = 1 << 10

type reader struct {
	src     io.Reader
	from    encoding.Encoding
	started bool // src already yields the result
}

func (r *reader) Read(p []byte) (int, error) {
	if !r.started {
		start, err := io.ReadAll(io.LimitReader(r.src, signatureBytes))
		if err != nil {
			return 0, err
		}
		r.src, r.started = io.MultiReader(bytes.NewReader(start), r.src), true
		// UTF-16 with no byte order mark is of no known type.
		if found := mediatype.Sniff(start); found == mediatype.Unknown || mediatype.IsText(found) {
			r.src = transform.NewReader(r.src, unicode.BOMOverride(r.from.NewDecoder()))
		}
	}
	return r.src.Read(p)
}
