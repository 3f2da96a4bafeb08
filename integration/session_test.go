package integration_test

import (
	"bytes"
	"errors"
	"sync/atomic"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store/storeurl"
)

func TestASessionsAttachmentOnMinIO(t *testing.T) {
	s := testserver.MinIO(t)
	s.Setenv(t)
	for _, scheme := range []string{"s3", "minio"} {
		ctx, bucket := t.Context(), s.Bucket(t)
		backend, err := storeurl.Open(ctx, s.URL(scheme, bucket))
		must(t, err)
		var gets atomic.Int64
		node := func() *attachment.Store {
			p, err := pannier.New(backend, pannier.Options{Hook: func(e observe.Event) {
				if e.Kind == observe.Request && e.Name == "get" {
					gets.Add(1)
				}
			}})
			must(t, err)
			session, err := p.Attachments().ForSession("chat")
			must(t, err)
			return session
		}
		image, writer, reader := testimage.PNG(64, 64, 1), node(), node()
		admit := func() attachment.Ref {
			refs, err := writer.Admit(ctx, []admission.Input{{Data: image}})
			must(t, err)
			return refs[0]
		}
		ref := admit()
		if admit(); gets.Load() != 0 {
			t.Errorf("%s: an unchanged object was read back", scheme)
		}

		// Other bytes of the same length have another ETag, so the writer finds them.
		for info, err := range backend.List(ctx, "") {
			must(t, err)
			_, err = s.Client().PutObject(ctx, &awss3.PutObjectInput{Bucket: &bucket, Key: &info.Key, Body: bytes.NewReader(make([]byte, len(image)))})
			must(t, err)
		}
		admit()
		if content, err := reader.Open(ctx, ref); !bytes.Equal(content.Bytes(), image) {
			t.Errorf("%s: it was not repaired: %v", scheme, err)
		}

		removed, err := writer.EraseSession(ctx, "chat")
		must(t, err)
		if _, err := reader.Open(ctx, ref); removed.Objects != 2 || !errors.Is(err, errcode.AttachmentNotFound) {
			t.Errorf("%s: after %+v was erased, a node that had it cached got %v", scheme, removed, err)
		}
	}
}
