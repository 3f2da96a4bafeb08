package shrink

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
)

// maxImages is the number of images that one result shows. The rest are stored,
// and the model gets their ids.
const maxImages = 20

// anyModel has the limits of view_attachment, since a wrapper cannot know the model
// either. The API only has to be one that takes images in a tool's result.
var anyModel = history.Profile{
	API: history.Anthropic, ImageTypes: history.ViewLimits().Types,
	MaxSide: history.ViewLimits().MaxSide, MaxImageBytes: history.ViewLimits().MaxBytes / 3 * 4,
}

// reference returns the id and the parameters of stowed media, or "" if it is inline.
func (b block) reference() (id string, about url.Values) {
	if len(b.data().Raw()) > 1<<10 {
		return "", nil
	}
	u, err := url.Parse(b.data().String())
	if err != nil || u.Scheme != "attachment" {
		return "", nil
	}
	return u.Host + ":" + strings.TrimPrefix(u.Path, "/"), u.Query()
}

// nameFiles replaces stowed audio and binary resources with notes that give their ids.
func nameFiles(stowed []block) []block {
	for i, b := range stowed {
		if id, about := b.reference(); id != "" && b.isFile() {
			name := cmp.Or(b.payload().Get("uri").String(), "file")
			stowed[i] = b.replacedBy(fmt.Sprintf("[The %.300q of %s bytes, %s, is saved as %s. The command `pannier open` writes it out.]",
				name, about.Get("bytes"), about.Get("type"), id))
		}
	}
	return stowed
}

// stowImages stows the images alone, so that a short result keeps its audio and files.
func (s Shrinker) stowImages(ctx context.Context, content []block) (_ []block, failure errcode.Code) {
	images := slices.DeleteFunc(slices.Clone(content), func(b block) bool { return !b.isImage() })
	if len(images) == 0 {
		return content, ""
	}
	images, failure = s.stow(ctx, resultOf(images), history.StowOptions{KeepText: true})
	for i, b := range content {
		if b.isImage() && len(images) > 0 {
			content[i], images = images[0], images[1:]
		}
	}
	return content, failure
}

// showImages fits each image and follows it with its id, or replaces it with a note.
// The failure is why those that are still inline were not saved.
func (s Shrinker) showImages(ctx context.Context, content []block, failure errcode.Code) (shown []block) {
	images := 0
	for _, b := range content {
		if !b.isImage() {
			shown = append(shown, b)
			continue
		}
		caption := "[Image"
		advice := fmt.Sprintf("It could not be saved (%s), so it cannot be viewed later.]", string(cmp.Or(failure, errcode.AttachmentInvalidImage)))
		if id, about := b.reference(); id != "" {
			caption = fmt.Sprintf("[Image %s, %s, %sx%s", id, about.Get("type"), about.Get("width"), about.Get("height"))
			advice = fmt.Sprintf("To see it or a region of it, call %s with this id.]", s.ViewTool)
		}
		if images++; images > maxImages {
			shown = append(shown, b.replacedBy(fmt.Sprintf("%s, is not shown, as only %d are in one result. %s", caption, maxImages, advice)))
			continue
		}
		fitted, change := s.fit(ctx, b)
		if !fitted.isImage() {
			shown = append(shown, fitted)
			continue
		}
		if change.Sent != [2]int{} {
			caption += fmt.Sprintf(", shown at %dx%d", change.Sent[0], change.Sent[1])
		}
		shown = append(shown, fitted, b.replacedBy(caption+". "+advice))
	}
	return shown
}

// fit returns an image as a model takes it, or else a note, and what was done to it.
func (s Shrinker) fit(ctx context.Context, image block) (block, history.Change) {
	if !image.data().IsString() {
		return image.replacedBy("[An image is left out. It has no data.]"), history.Change{}
	}
	restored, err := s.Histories.Restore(ctx, resultOf([]block{image}), history.RestoreOptions{Profile: &anyModel, Scope: s.Scope})
	if err != nil {
		s.Log.Warn("an image was not shown", "error", err)
		return image.replacedBy(fmt.Sprintf("[An image is left out (%s).]", string(cmp.Or(errcode.Of(err), "it was cancelled")))), history.Change{}
	}
	var change history.Change
	if report := restored.Report(); len(report) > 0 {
		change = report[0]
	}
	if change.Action == history.Noted && change.Code != "" {
		return image.replacedBy(fmt.Sprintf("[An image is left out. %s: %s.]", string(change.Code), change.Detail)), change
	}
	return blocksIn(restored.Bytes())[0], change
}
