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
func (d *doctor) checkLargeObject(ctx context.Context) Finding {
	if d.role != Node || !d.canRead {
		return skipped("it needs a node's rights to create and to read")
	}
	p := d.newContentProbe(photoSize)
	// The key is new, so it can be taken only by an attempt whose reply was lost.
	if err := d.create(ctx, p); err != nil && !errors.Is(err, store.ErrExists) {
		// A proxy may answer with 413, with 403 or by hanging up, so the advice does not depend on the error.
		return failure(errcode.Of(err), "small objects can be written, but one of 5 MiB cannot: "+err.Error(),
			"check the store's free space, and raise any limit on request bodies in the server or a proxy before it (in nginx, client_max_body_size)")
	}
	switch data, err := d.read(ctx, p.key, store.Range{}); {
	case err != nil:
		return d.requestFailed("reading an object of 5 MiB failed", "", err)
	case !bytes.Equal(data, p.data):
		return misconfigured("an object of 5 MiB came back with other bytes than were written", transparencyFix)
	default:
		return passed("an object of 5 MiB is stored and comes back as written")
	}
}

// checkTempFolder tries the folder in which a large spill waits for its upload.
func (d *doctor) checkTempFolder() Finding {
	if d.role != Node {
		return skipped("only a node saves spills")
	}
	f, err := os.CreateTemp("", "pannier-doctor-")
	if err == nil {
		_, err = f.Write(make([]byte, photoSize))
		err = errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	if err != nil {
		return failure(errcode.StoreUnavailable, "the temp folder cannot be written, so saving a large spill will fail: "+err.Error(),
			"point TMPDIR at a writable folder with free space")
	}
	return passed("%s takes a file of 5 MiB", os.TempDir())
}
