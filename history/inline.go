package history

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash/maphash"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// checkInline calls check for each distinct inline media among places, several at
// a time. It records the result, or admission's refusal, in every place that
// has that media. Any other error ends the call.
func checkInline(ctx context.Context, places []*place, check func(context.Context, *place) (attachment.Ref, error)) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelism)
	for _, same := range groupInline(places) {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			ref, err := check(ctx, same[0])
			if err != nil && !isRefusal(err) {
				return errorAt(same[0].Block, err)
			}
			for _, p := range same {
				p.Ref, p.content, p.fault = ref, same[0].content, err
			}
			return nil
		})
	}
	return g.Wait()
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

// faultDetail returns why a place's media cannot be used. Admission calls the
// only item of a batch "item 1", which would mislead here.
func (p *place) faultDetail() string {
	return strings.Replace(messageOf(p.fault), "item 1 ", "it ", 1)
}

// groupInline groups the places whose inline media is the same. An agent that
// takes screenshots of an unchanged screen logs many copies.
func groupInline(places []*place) (groups [][]*place) {
	type key struct {
		hash     uint64
		declared string
	}
	seed, groupOf := maphash.MakeSeed(), map[key]int{}
	for _, p := range places {
		if p.state != inline {
			continue
		}
		k := key{maphash.Bytes(seed, p.text), p.Declared}
		if i, seen := groupOf[k]; seen && bytes.Equal(groups[i][0].text, p.text) {
			groups[i] = append(groups[i], p)
		} else {
			groupOf[k], groups = len(groups), append(groups, []*place{p})
		}
	}
	return groups
}

// decode returns inline media as an input for admission. Tools often mislabel
// what they return, so the label of an image or a PDF is ignored.
func (s *Store) decode(p *place) (admission.Input, error) {
	if !utf8.ValidString(p.urlType) {
		// Restoring writes the label as JSON, which would change these bytes.
		return admission.Input{}, errcode.New(errcode.AttachmentInvalidEncoding, "the type in its data URL is not UTF-8 text")
	}
	encoded := p.text
	if p.asURL {
		// A URL in any other form keeps its prefix, and so takes the slow way.
		encoded = bytes.TrimPrefix(encoded, []byte("data:"+p.urlType+";base64,"))
	}
	data, ok := decodeStandard(encoded, s.attachments.Limits().MaxBytes)
	if !ok {
		// Admission reads every other spelling, or says what is wrong with this
		// one. A URL's label is taken out, because it may be false.
		item, err := s.inspectAnyType(admission.Input{Base64: strings.Replace(string(p.text), ":"+p.urlType+";", ":;", 1)})
		if err != nil {
			return admission.Input{}, err
		}
		data = item.Data
	}
	if found := admission.Describe(data).MediaType; admission.IsImage(found) || found == "application/pdf" {
		return admission.Input{Data: data}, nil
	}
	if !ok && !p.asURL && !isBase64Of(p.text, data) {
		return admission.Input{}, errcode.New(errcode.AttachmentInvalidEncoding, "it looks like plain text where base64 belongs; encode it, or use a text block")
	}
	return admission.Input{Data: data, MediaType: cmp.Or(p.urlType, p.Declared)}, nil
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

// inspectAnyType inspects an input under the store's limits, whatever its type.
func (s *Store) inspectAnyType(in admission.Input) (admission.Item, error) {
	limits := s.attachments.Limits()
	limits.AllowTypes = []string{"*/*"}
	checker, err := admission.NewChecker(limits, 0)
	if err != nil {
		return admission.Item{}, err
	}
	items, err := checker.Inspect([]admission.Input{in})
	if err != nil {
		return admission.Item{}, err
	}
	return items[0], nil
}

// checkForModel validates inline media, and keeps its bytes in the place and not
// in the store. A file goes to the model even if the store does not admit its type.
func (s *Store) checkForModel(ctx context.Context, p *place) (attachment.Ref, error) {
	in, err := s.decode(p)
	if err != nil {
		return attachment.Ref{}, err
	}
	switch item, err := s.inspectAnyType(in); {
	case err != nil:
		return attachment.Ref{}, err
	case admission.IsImage(item.MediaType):
		p.content, _, err = s.attachments.Check(ctx, in)
		return p.content.Ref(), err
	default:
		id := attachment.ID(fmt.Sprintf("sha256:%x", sha256.Sum256(in.Data)))
		p.content, err = attachment.NewContent(attachment.Ref{ID: id, MediaType: item.MediaType, Bytes: int64(len(in.Data))}, in.Data)
		return p.content.Ref(), err
	}
}
