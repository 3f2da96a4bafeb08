package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"hash/maphash"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
)

var anyType = []string{"*/*"}

// checkInline validates each distinct inline media among slots, several at a time,
// and then calls next on it, unless that is nil. It records the result, or admission's
// refusal, in every slot that has that media. Any other error ends the call.
//
// The types are allowed beside those that the store admits.
func (j *job) checkInline(ctx context.Context, slots []*slot, types []string, next func(context.Context, *slot) error) error {
	return each(ctx, groupInline(slots), func(ctx context.Context, _ int, same []*slot) error {
		first := same[0]
		err := j.check(ctx, first, types)
		if isRefusal(err) {
			first.fault, err = err, nil
		} else if err == nil && next != nil {
			err = next(ctx, first)
		}
		for _, at := range same[1:] {
			at.reference, at.checked, at.fault = first.reference, first.checked, first.fault
		}
		return j.errorAt(first.Block, err)
	})
}

// check validates a slot's inline media, and makes no request.
func (s *Store) check(ctx context.Context, at *slot, types []string) error {
	if s.attachments == nil {
		return errNoStore("attachment")
	}
	file, err := s.decode(at)
	if err != nil {
		return err
	}
	file.AllowTypes = types
	content, save, err := s.attachments.Check(ctx, file)
	if err == nil {
		at.Ref, at.checked = content.Ref(), &checkedFile{content, save}
		at.spelling = spellingOf(at.text[bytes.IndexByte(at.text, ',')+1:], at.Bytes)
	}
	return err
}

// isRefusal reports whether an error is admission's verdict on some bytes, and
// not a failure of the store.
func isRefusal(err error) bool {
	switch errcode.Of(err) {
	case errcode.AttachmentTooLarge, errcode.AttachmentBatchTooLarge, errcode.AttachmentTooManyPixels, errcode.AttachmentUnsupportedType,
		errcode.AttachmentTypeMismatch, errcode.AttachmentInvalidImage, errcode.AttachmentInvalidEncoding:
		return true
	}
	return false
}

// groupInline groups the slots whose inline media is the same. An agent that
// takes screenshots of an unchanged screen logs many copies.
func groupInline(slots []*slot) (groups [][]*slot) {
	type key struct {
		hash     uint64
		declared string
	}
	seed, groupOf := maphash.MakeSeed(), map[key]int{}
	for _, at := range slots {
		if at.state != inline {
			continue
		}
		k := key{maphash.Bytes(seed, at.text), at.Declared}
		if i, seen := groupOf[k]; seen && bytes.Equal(groups[i][0].text, at.text) {
			groups[i] = append(groups[i], at)
		} else {
			groupOf[k], groups = len(groups), append(groups, []*slot{at})
		}
	}
	return groups
}

// decode returns inline media as an input for admission. Tools often mislabel
// what they return, so the label of an image or a PDF is ignored.
func (s *Store) decode(at *slot) (admission.Input, error) {
	if !utf8.ValidString(at.urlType) {
		// Restoring writes the label as JSON, which would change these bytes.
		return admission.Input{}, errcode.New(errcode.AttachmentInvalidEncoding, "the type in its data URL is not UTF-8 text")
	}
	encoded := at.text
	if at.asURL {
		// A URL in any other form keeps its prefix, and so is left to admission below.
		encoded = bytes.TrimPrefix(encoded, []byte("data:"+at.urlType+";base64,"))
	}
	data, ok := decodeStandard(encoded, s.attachments.Limits().MaxBytes)
	if !ok {
		// Admission reads every other spelling, or says what is wrong with this
		// one. A URL's label is taken out, because it may be false.
		checker, err := admission.NewChecker(s.attachments.Limits(), 0)
		if err != nil {
			return admission.Input{}, err
		}
		items, err := checker.Inspect([]admission.Input{{Base64: strings.Replace(string(at.text), ":"+at.urlType+";", ":;", 1), AllowTypes: anyType}})
		if err != nil {
			return admission.Input{}, err
		}
		data = items[0].Data
	}
	if found := admission.Describe(data).MediaType; admission.IsImage(found) || found == pdf {
		return admission.Input{Data: data}, nil
	}
	if !ok && !at.asURL && !isBase64Of(at.text, data) {
		return admission.Input{}, errcode.New(errcode.AttachmentInvalidEncoding, "it looks like plain text where base64 belongs; encode it, or use a text block")
	}
	// The bytes are stored as they are, so a charset is left out. Fitting reads it from the document.
	mediaType, _, _ := strings.Cut(cmp.Or(at.urlType, at.Declared), ";")
	return admission.Input{Data: data, MediaType: mediaType}, nil
}

// isBase64Of reports whether an encoder could have written text for data. Decoding
// forgives spaces and spare bits, so a few plain words decode too, and would come
// back changed.
func isBase64Of(text, data []byte) bool {
	unpadded := strings.NewReplacer("\r", "", "\n", "", "=", "", "-", "+", "_", "/").Replace(string(text))
	return unpadded == base64.RawStdEncoding.EncodeToString(data)
}

// decodeStandard decodes ordinary base64 of at most about limit bytes, without
// the copies that admission makes of a string.
func decodeStandard(encoded []byte, limit int64) (data []byte, ok bool) {
	if int64(base64.StdEncoding.DecodedLen(len(encoded))) > limit {
		return nil, false
	}
	data, err := base64.StdEncoding.Strict().AppendDecode(nil, encoded)
	return data, err == nil
}
