package admission

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/pannier/pannier/errcode"
)

// plainBase64 turns every accepted spelling into the standard alphabet.
var plainBase64 = strings.NewReplacer("-", "+", "_", "/", "\r", "", "\n", "", "\t", "", " ", "")

// content returns an input's bytes, and the media type of its data: URL if it
// is one. Sizes are judged before anything is decoded; before is the size of
// the batch so far.
func (l Limits) content(item label, in Input, before int64) (data []byte, urlType string, err error) {
	if in.Base64 == "" {
		return in.Data, "", l.checkSize(item, int64(len(in.Data)), before, true)
	}
	if len(in.Data) > 0 {
		return nil, "", item.refuse(errcode.AttachmentInvalidEncoding, "has both raw bytes and base64; send one or the other")
	}
	// No way of wrapping lines makes the text three times the size of its content.
	const roomForPrefix = 1024
	if int64(len(in.Base64)-roomForPrefix)/3 > l.MaxBytes {
		return nil, "", item.refuse(errcode.AttachmentTooLarge, "is %d characters of base64, and the limit is %s once decoded; send a smaller file, or raise --max-file-bytes (MaxBytes in Go)",
			len(in.Base64), formatLimit(l.MaxBytes))
	}
	text := strings.TrimSpace(in.Base64)
	if hasPrefixFold(text, "data:") {
		if urlType, text, err = cutDataURL(item, text); err != nil {
			return nil, "", err
		}
	}
	text = strings.TrimRight(plainBase64.Replace(text), "=")
	if err := l.checkSize(item, int64(base64.RawStdEncoding.DecodedLen(len(text))), before, true); err != nil {
		return nil, "", err
	}
	if data, err = base64.RawStdEncoding.DecodeString(text); err != nil {
		return nil, "", item.badBase64(text)
	}
	return data, urlType, nil
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func cutDataURL(item label, text string) (mediaType, payload string, err error) {
	head, payload, found := strings.Cut(text[len("data:"):], ",")
	last := strings.LastIndexByte(head, ';')
	if !found || last < 0 || !strings.EqualFold(strings.TrimSpace(head[last+1:]), "base64") {
		return "", "", item.refuse(errcode.AttachmentInvalidEncoding, "is a data URL without base64 content; write it as data:<type>;base64,<content>")
	}
	if payload, err = url.PathUnescape(payload); err != nil {
		return "", "", item.refuse(errcode.AttachmentInvalidEncoding, "is a data URL with a stray %%; encode the file again")
	}
	return head[:last], payload, nil
}

// badBase64 says why text, which is unwrapped and unpadded, did not decode.
func (l label) badBase64(text string) error {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	if hasPrefixFold(text, "http://") || hasPrefixFold(text, "https://") {
		return l.refuse(errcode.AttachmentInvalidEncoding, "is a web address, not base64; download the file and send its content")
	}
	for i, r := range text {
		if !strings.ContainsRune(alphabet, r) {
			return l.refuse(errcode.AttachmentInvalidEncoding, "is not base64: it has %+q after %d good characters; encode the file again", r, i)
		}
	}
	return l.refuse(errcode.AttachmentInvalidEncoding, "is base64 that ends in the middle of a byte; send all of it")
}
