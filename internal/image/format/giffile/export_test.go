package giffile

import (
	"context"
	"image"
)

// FirstFrame lets the tests, which are outside the package, see a frame's indexes.
func FirstFrame(ctx context.Context, data []byte) (m *image.Paletted, err error) {
	_, err = eachFrame(data, func(f frame) (err error) {
		if m == nil {
			m, err = f.decode(ctx)
		}
		return err
	})
	return m, err
}
