package main

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
)

// oldBucket returns a bucket in which the object was written ten days ago.
func (b *bench) oldBucket(o object) string {
	bucket, written := b.server.Bucket(b.t), time.Now().AddDate(0, 0, -10).UTC().Format(time.RFC3339)
	_, err := b.admin.PutObject(b.ctx, &awss3.PutObjectInput{Bucket: &bucket, Key: &o.key, Body: bytes.NewReader(o.data)},
		awss3.WithAPIOptions(smithyhttp.SetHeaderValue("X-Minio-Source-Mtime", written)))
	b.must(err)
	return bucket
}

// takeCopy checks that a renewal wrote one sound copy of the object, and removes it.
func (b *bench) takeCopy(bucket string, o object) error {
	var copies []object
	for entry, err := range b.server.Backend(b.t, bucket).List(b.ctx, o.key) {
		if err != nil {
			return err
		}
		if entry.Key != o.key {
			copies = append(copies, object{entry.Key, o.data})
		}
	}
	if len(copies) != 1 {
		return fmt.Errorf("the renewal wrote %d copies", len(copies))
	}
	return b.take(bucket, copies...)
}

func openAged(b *bench) {
	p, young := b.images().batch[0], b.server.Bucket(b.t)
	b.section("one image that has been in use for weeks", "Each contender is Pannier, and reads "+p.name+" from the store. "+
		"The last renews it by writing a copy, as a node does once in every quarter of the maximum age.")
	ref := b.preload(b.nodes(young)(), p)[0]

	old, expired := b.oldBucket(p.object), b.oldBucket(p.object)
	b.must(b.nodes(expired)().Attachments().Keep(b.ctx, ref))
	b.must(b.remove(expired, p.key))

	open := func(name, bucket string, before func(*pannier.Pannier)) contender {
		node := b.nodesWith(bucket, pannier.Options{CacheBytes: -1})
		return contender{name, func() trial {
			n := node()
			before(n)
			return b.openTrial(n, ref, p)
		}}
	}
	fresh, renewer := func(*pannier.Pannier) {}, b.nodes(old)
	b.compare([]contender{
		open("young", young, fresh),
		open("only a copy is left", expired, fresh),
		open("only a copy is left, and the node has read it before", expired, func(n *pannier.Pannier) { b.must(b.openTrial(n, ref, p).run()) }),
		{"ten days old, and renewed by the read", func() trial {
			n := renewer()
			var content attachment.Content
			return trial{
				run: func() (err error) {
					content, err = n.Attachments().Open(b.ctx, ref)
					return errors.Join(err, n.FinishRenewals(b.ctx))
				},
				check: func() error { return errors.Join(sameBytes(content.Bytes(), p.data), b.takeCopy(old, p.object)) },
			}
		}},
	}, func(n network, r []series) {
		n.find("requests for a copy", r[1].worst(requests), count, target{})
		n.find("requests for a copy that the node knows", r[2].worst(requests), count, atMost(1))
		n.find("time for a copy, against young content", r[1].over(r[0], seconds), times, target{})
		n.find("time with renewal, against young content", r[3].over(r[0], seconds), times, target{})
	})
}
