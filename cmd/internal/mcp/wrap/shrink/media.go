package shrink

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/message"
)

// maxImages is the number of images that one result shows. The rest are stored,
// and the model gets their ids.
const maxImages = 20

// payloadOf returns the object of a block that has its base64 and its mimeType,
// and the key of the base64.
func payloadOf(v jsonindex.Value) (holder jsonindex.Value, key string) {
	if typeOf(v) == "resource" {
		return v.Get("resource"), "blob"
	}
	return v, "data"
}

// isImage reports whether a client may give a block to the model as an image.
func isImage(v jsonindex.Value) bool {
	holder, key := payloadOf(v)
	mediaType := holder.Get("mimeType").String()
	return typeOf(v) == "image" ||
		typeOf(v) == "resource" && holder.Get(key).Exists() && strings.HasPrefix(mediaType, "image/") && mediaType != "image/svg+xml"
}

// fitImages returns a copy of blocks in which each image is fitted and followed by
// its id, or is replaced by a note.
func (s Shrinker) fitImages(ctx context.Context, saves *storeTime, blocks []block) (fitted []block, hasImages bool) {
	images := 0
	for _, b := range blocks {
		if b.kind != imageBlock {
			fitted = append(fitted, b)
			continue
		}
		images++
		fitted = append(fitted, s.fitImage(ctx, saves, b, images <= maxImages)...)
	}
	return fitted, images > 0
}

func (s Shrinker) fitImage(ctx context.Context, saves *storeTime, b block, show bool) []block {
	holder, key := payloadOf(b.source)
	// The declared type is left out: tools often mislabel what they return.
	content, save, err := s.Stores.Attachments().Check(ctx, admission.Input{Base64: holder.Get(key).String()})
	ref := content.Ref()
	if err == nil && !admission.IsImage(ref.MediaType) {
		err = errcode.New(errcode.AttachmentUnsupportedType, "it is not a PNG, JPEG, GIF or WebP image")
	}
	if err != nil {
		return []block{b.replacedBy(fmt.Sprintf("[An image is left out. %s.]", explain(err)))}
	}

	caption := fmt.Sprintf("[Image %s, %s", ref.ID, ref.MediaType)
	advice := fmt.Sprintf("To see it or a region of it, call %s with this id.", s.ViewTool)
	if err := saves.spend(ctx, save); err != nil {
		s.Log.Warn("an image was not saved", "error", err)
		caption = "[Image, " + ref.MediaType
		advice = fmt.Sprintf("It could not be saved (%s), so it cannot be viewed later.", string(cmp.Or(errcode.Of(err), errcode.StoreUnavailable)))
	}
	if !show {
		return []block{b.replacedBy(fmt.Sprintf("%s, is not shown, as only %d are in one result. %s]", caption, maxImages, advice))}
	}
	shown, err := s.Stores.Messages().Fit(ctx, content, tools.ViewLimits())
	if err != nil {
		return []block{b.replacedBy(fmt.Sprintf("%s, is not shown. %s.]", caption, explain(err)))}
	}
	caption += fmt.Sprintf(", %dx%d", shown.FullWidth, shown.FullHeight)
	if shown.Width != shown.FullWidth || shown.Height != shown.FullHeight {
		caption += fmt.Sprintf(", shown at %dx%d", shown.Width, shown.Height)
	}
	beside := b.replacedBy(caption + ". " + advice + "]")
	beside.kind = imageBlock
	return []block{withImage(b, shown), beside}
}

// withImage returns an image block or a resource that holds another image.
func withImage(b block, image message.Image) block {
	holder, key := payloadOf(b.source)
	b.rewritten = wire.With(holder, wire.Members{
		key: `"` + base64.StdEncoding.EncodeToString(image.Data) + `"`, "mimeType": wire.Quote(image.MediaType),
	})
	if holder != b.source {
		b.rewritten = wire.With(b.source, wire.Members{"resource": b.rewritten})
	}
	return b
}

// explain returns an error's code and message, without its cause, which can name
// hosts and paths. Admission calls its only input "item 1", which would mislead here.
func explain(err error) string {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return string(coded.Code) + ": " + strings.Replace(coded.Message, "item 1 ", "it ", 1)
	}
	return "The call was cancelled"
}

// storeFiles deals with large blocks of base64, which no model can read in a spill.
// Text is decoded, so that it can be spilled. Any other file becomes an attachment.
// A block that cannot be stored stays, and is spilled as the JSON that it is.
func (s Shrinker) storeFiles(ctx context.Context, saves *storeTime, blocks []block) []block {
	for i, b := range blocks {
		holder, key := payloadOf(b.source)
		if b.kind != otherBlock || len(holder.Get(key).Text()) <= s.smallBytes() {
			continue
		}
		data, err := base64.StdEncoding.AppendDecode(nil, holder.Get(key).Text())
		if err != nil {
			continue
		}
		heading := headingOf(b.source.Get("resource"))
		if typeOf(b.source) == "resource" && utf8.Valid(data) {
			blocks[i] = block{source: b.source, text: data, heading: heading, encodedBytes: b.size()}
			continue
		}
		mediaType := cmp.Or(holder.Get("mimeType").String(), "application/octet-stream")
		var refs []attachment.Ref
		err = saves.spend(ctx, func(ctx context.Context) (err error) {
			refs, err = s.Stores.Attachments().Admit(ctx, []admission.Input{{Data: data, MediaType: mediaType}})
			return err
		})
		if err != nil {
			s.Log.Warn("a file was not saved as an attachment", "error", err)
			continue
		}
		blocks[i] = b.replacedBy(fmt.Sprintf("%s[A file of %d bytes, %s, is saved as %s. The command `pannier open` writes it out.]",
			heading, refs[0].Bytes, refs[0].MediaType, refs[0].ID))
	}
	return blocks
}
