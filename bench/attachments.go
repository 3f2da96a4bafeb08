package main

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
)

// An admitter stores a batch and returns its ids.
type admitter func(files [][]byte) ([]attachment.ID, error)

func (b *bench) admit(node *pannier.Pannier, files [][]byte) ([]attachment.Ref, error) {
	inputs := make([]admission.Input, len(files))
	for i, file := range files {
		inputs[i].Data = file
	}
	return node.Attachments().Admit(b.ctx, inputs)
}

func (b *bench) admitter(node *pannier.Pannier) admitter {
	return func(files [][]byte) (ids []attachment.ID, err error) {
		refs, err := b.admit(node, files)
		for _, ref := range refs {
			ids = append(ids, ref.ID)
		}
		return ids, err
	}
}

// preload stores images outside any measurement.
func (b *bench) preload(node *pannier.Pannier, batch ...picture) []attachment.Ref {
	refs, err := b.admit(node, filesOf(batch))
	b.must(err)
	return refs
}

func filesOf(batch []picture) (files [][]byte) {
	for _, p := range batch {
		files = append(files, p.data)
	}
	return files
}

// admitTrial checks the ids that come back.
func admitTrial(batch []picture, admit admitter) trial {
	files := filesOf(batch)
	var ids []attachment.ID
	return trial{
		run: func() (err error) { ids, err = admit(files); return err },
		check: func() error {
			if !slices.EqualFunc(ids, batch, func(id attachment.ID, p picture) bool { return id == p.id }) {
				return errors.New("the ids are not those of the batch")
			}
			return nil
		},
	}
}

// thenTake adds to a trial's check that the batch is in the bucket, and removes it.
func (b *bench) thenTake(t trial, bucket string, batch ...picture) trial {
	return trial{t.run, func() error {
		err := t.check()
		for _, p := range batch {
			err = errors.Join(err, b.take(bucket, p.object))
		}
		return err
	}}
}

func admitNew(b *bench) {
	images, bucket := b.images(), b.server.Bucket(b.t)
	b.section("new images", images.about+" The peers decode, hash and write conditionally. The bare SDK only hashes and writes.")
	entry := func(name string, prepare func() admitter) contender {
		return contender{name, func() trial { return b.thenTake(admitTrial(images.batch, prepare()), bucket, images.batch...) }}
	}
	node, bare := b.nodes(bucket), b.bare(bucket)
	contenders := []contender{
		entry("Pannier", func() admitter { return b.admitter(node()) }),
		entry(bare.name(), func() admitter {
			return func(files [][]byte) ([]attachment.ID, error) {
				ids := make([]attachment.ID, len(files))
				return ids, each(len(files), inFlight, func(i int) error {
					sum := sha256.Sum256(files[i])
					ids[i] = idOf(sum)
					return bare.put(b.ctx, object{tenant.Attachment(sum), files[i]})
				})
			}
		}),
	}
	for _, p := range b.peers(bucket) {
		contenders = append(contenders, entry(p.name(), func() admitter {
			return func(files [][]byte) ([]attachment.ID, error) { return glueAdmit(b.ctx, p, files) }
		}))
	}
	b.compare(contenders, func(n network, r []series) {
		ours, bare, peers := r[0], r[1], r[2:]
		fastest, leanest := best(seconds, peers...), best(allocated, peers...)
		n.find("time against the best peer, "+fastest.name, ours.over(fastest, seconds), times, atMost(0.4))
		n.find("allocated bytes against the leanest peer, "+leanest.name, ours.over(leanest, allocated), times, atMost(0.1))
		n.find("time against the bare SDK", ours.over(bare, seconds), times, target{})
	})
}

func admitAgain(b *bench) {
	batch, bucket := b.images().batch, b.server.Bucket(b.t)
	b.section("the same images again", "Pannier lists each image, to see that it is young and has the ETag that the node wrote. Another node validates them, and reads them back. "+
		"The peers hash them and trust a HEAD, so they would notice neither damage nor age.")
	node := b.nodes(bucket)
	same := node()
	b.preload(same, batch...)
	contenders := []contender{
		{"Pannier, on the same node", func() trial { return admitTrial(batch, b.admitter(same)) }},
		{"Pannier, on another node", func() trial { return admitTrial(batch, b.admitter(node())) }},
	}
	for _, p := range b.peers(bucket) {
		contenders = append(contenders, contender{p.name(), func() trial {
			return admitTrial(batch, func(files [][]byte) ([]attachment.ID, error) { return glueAdmitIfMissing(b.ctx, p, files) })
		}})
	}
	b.compare(contenders, func(n network, r []series) {
		fastest := best(seconds, r[2:]...)
		n.find("body bytes uploaded", exactly(r[0].worst(uploaded).median+r[1].worst(uploaded).median), count, atMost(0))
		n.find("time on the same node against the best peer, "+fastest.name, r[0].over(fastest, seconds), times, atMost(1.5))
		n.find("time on another node against the best peer", r[1].over(fastest, seconds), times, target{})
	})
}

func (b *bench) openTrial(node *pannier.Pannier, ref attachment.Ref, p picture) trial {
	var content attachment.Content
	return trial{
		run:   func() (err error) { content, err = node.Attachments().Open(b.ctx, ref); return err },
		check: func() error { return sameBytes(content.Bytes(), p.data) },
	}
}

func openOne(b *bench) {
	p, bucket := b.images().batch[0], b.server.Bucket(b.t)
	b.section("one image, nothing cached", "Everyone reads "+p.name+" into memory and checks its SHA-256.")
	node := b.nodes(bucket)
	ref := b.preload(node(), p)[0]
	contenders := []contender{{"Pannier", func() trial { return b.openTrial(node(), ref, p) }}}
	clients := []client{b.bare(bucket)}
	for _, c := range b.peers(bucket) {
		clients = append(clients, c)
	}
	for _, c := range clients {
		contenders = append(contenders, contender{c.name(), func() trial {
			var data []byte
			return trial{
				run:   func() (err error) { data, err = glueOpen(b.ctx, c, p); return err },
				check: func() error { return sameBytes(data, p.data) },
			}
		}})
	}
	b.compare(contenders, func(n network, r []series) {
		fastest := best(seconds, r[2:]...)
		n.find("requests", r[0].worst(requests), count, atMost(1))
		n.find("time against a bare GET plus SHA-256", r[0].over(r[1], seconds), times, atMost(1.1))
		n.find("time against the best peer, "+fastest.name, r[0].over(fastest, seconds), times, target{})
	})
}
