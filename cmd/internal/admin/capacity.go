package admin

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// photoSize is the size of a photo from a phone. It is well over the 1 MB to
// which nginx limits a request's body by default.
const photoSize = 5 << 20

// checkLargeObject writes a photo-sized object and reads it back.
func (d *doctor) checkLargeObject(ctx context.Context) {
	const check = "large-object"
	if d.role != Node || !d.canRead {
		d.skip(check, "it needs a node's rights to create and to read")
		return
	}
	p := d.newContentProbe(photoSize)
	err := d.create(ctx, p)
	if errors.Is(err, store.ErrExists) {
		err = nil // the key is new, so an attempt whose reply was lost stored it
	}
	if err != nil {
		// A proxy may answer with 413, with 403 or by hanging up, so the advice does not depend on the error.
		d.failWith(errcode.Of(err), check, "small objects can be written, but one of 5 MiB cannot: "+err.Error(),
			"check the store's free space, and raise any limit on request bodies in the server or a proxy before it (in nginx, client_max_body_size)")
		return
	}
	switch data, err := d.read(ctx, p.key, store.Range{}); {
	case err != nil:
		d.requestFailed(check, "reading an object of 5 MiB failed", "", err)
	case !bytes.Equal(data, p.data):
		d.fail(check, "an object of 5 MiB came back with other bytes than were written", transparencyFix)
	default:
		d.ok(check, "an object of 5 MiB is stored and comes back as written")
	}
}

// checkTempFolder tries the folder in which a large spill waits for its upload.
func (d *doctor) checkTempFolder(context.Context) {
	const check = "temp-folder"
	if d.role != Node {
		d.skip(check, "only a node saves spills")
		return
	}
	f, err := os.CreateTemp("", "pannier-doctor-")
	if err == nil {
		_, err = f.Write(make([]byte, photoSize))
		err = errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	if err != nil {
		d.failWith(errcode.StoreUnavailable, check, "the temp folder cannot be written, so saving a large spill will fail: "+err.Error(),
			"point TMPDIR at a writable folder with free space")
		return
	}
	d.ok(check, "%s takes a file of 5 MiB", os.TempDir())
}
