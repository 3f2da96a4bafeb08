package message

import (
	"context"
	"errors"
	"os"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// TempFile writes an attachment's verified original to a new file in dir, or in
// the system's folder if dir is empty, for a runtime that wants a path. Only
// the process's user can read the file, and its extension follows its type.
//
// The caller removes the file. After an error there is none.
func (m *Materializer) TempFile(ctx context.Context, ref attachment.Ref, dir string) (path string, err error) {
	if m.attachments == nil {
		return "", errNoStore()
	}
	content, err := m.attachments.Open(ctx, ref)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "pannier-*"+attachment.Extension(ref.MediaType))
	if err != nil {
		return "", errcode.Wrap(errcode.StoreMisconfigured, err, "no temporary file can be made; check that the folder exists and can be written")
	}
	_, err = content.Reader().WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errcode.Wrap(errcode.StoreUnavailable, errors.Join(err, os.Remove(file.Name())), "the temporary file cannot be written; check the disk's free space")
	}
	return file.Name(), nil
}
