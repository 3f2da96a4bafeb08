package message

import (
	"context"
	"errors"
	"mime"
	"os"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// extensions are fixed for the common types, because the system's table offers
// several for one type, such as .jfif for JPEG.
var extensions = map[string]string{
	admission.PNG: ".png", admission.JPEG: ".jpg", admission.GIF: ".gif", admission.WebP: ".webp",
	pdf: ".pdf", "text/plain": ".txt", "text/markdown": ".md", "text/csv": ".csv", "text/html": ".html",
}

// TempFile writes an attachment's verified original to a new file in dir, or in
// the system's folder if dir is empty, for a runtime that wants a path. Only
// the process's user can read the file, and its extension follows its type.
//
// The caller removes the file. After an error there is none.
func (m *Materializer) TempFile(ctx context.Context, ref attachment.Ref, dir string) (path string, err error) {
	content, err := m.planner().Open(ctx, ref)
	if err != nil {
		return "", err
	}
	ext := extensions[ref.MediaType]
	if known, _ := mime.ExtensionsByType(ref.MediaType); ext == "" && len(known) > 0 {
		ext = known[0]
	}
	file, err := os.CreateTemp(dir, "pannier-*"+ext)
	if err != nil {
		return "", errcode.Wrap(errcode.StoreMisconfigured, err, "no temporary file can be made; check that the folder exists and can be written")
	}
	_, err = content.Reader().WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errcode.Wrap(errcode.StoreUnavailable, errors.Join(err, os.Remove(file.Name())), "the temporary file cannot be written; check the disk's free space")
	}
	_ = content.Renew(ctx) // a failure to renew does not fail a read
	return file.Name(), nil
}
