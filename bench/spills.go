package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"path"

	"github.com/klauspost/compress/zstd"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/spill"
)

const (
	session    = "bench"
	smallBytes = 100_000
	pageLines  = 200
)

// rawKey holds uncompressed text.
var rawKey = tenant.Session(session) + "raw"

func spillKey(loc spill.Locator) string {
	return tenant.Session(loc.Namespace()) + path.Base(string(loc))
}

// saveTrial checks the stored object without Pannier's help, and removes it.
func (b *bench) saveTrial(node *pannier.Pannier, bucket string, text []byte) trial {
	var ref spill.Ref
	return trial{
		run: func() (err error) { ref, err = node.Spills().Save(b.ctx, session, bytes.NewReader(text)); return err },
		check: func() error {
			stored, err := b.stored(bucket, spillKey(ref.Locator))
			if err != nil {
				return err
			}
			restored, err := zstd.DecodeTo(make([]byte, 0, len(text)), stored)
			return cmp.Or(err, sameBytes(restored, text), b.remove(bucket, spillKey(ref.Locator)))
		},
	}
}

// rawPut stores text as it is. With hashed set, it names it by its SHA-256.
func (b *bench) rawPut(c client, bucket string, text []byte, hashed bool) contender {
	return contender{c.name(), func() trial {
		o := object{rawKey, text}
		return trial{
			run: func() error {
				if hashed {
					o.key = tenant.Spill(session, sha256.Sum256(text))
				}
				return c.put(b.ctx, o)
			},
			check: func() error { return b.take(bucket, o) },
		}
	}}
}

func saveSmall(b *bench) {
	text, bucket := b.log().text, b.server.Bucket(b.t)
	text = text[len(text)/2:][:smallBytes]
	b.section("a 100 KB spill", "The text is from the middle of the log. The peers hash it and write it conditionally, uncompressed.")
	node := b.nodes(bucket)
	contenders := []contender{
		{"Pannier", func() trial { return b.saveTrial(node(), bucket, text) }},
		b.rawPut(b.bare(bucket), bucket, text, false),
	}
	for _, p := range b.peers(bucket) {
		contenders = append(contenders, b.rawPut(p, bucket, text, true))
	}
	b.compare(contenders, func(n network, r []series) {
		fastest := best(seconds, r[2:]...)
		n.find("requests", r[0].worst(requests), count, atMost(2))
		n.find("time against a bare PUT", r[0].over(r[1], seconds), times, target{})
		n.find("time against the best peer, "+fastest.name, r[0].over(fastest, seconds), times, target{})
	})
}

func saveLog(b *bench) {
	log, bucket := b.log(), b.server.Bucket(b.t)
	b.section("a long log", log.about+" The SDK writes it uncompressed, in one PUT.")
	node := b.nodes(bucket)
	b.compare([]contender{
		{"Pannier", func() trial { return b.saveTrial(node(), bucket, log.text) }},
		b.rawPut(b.bare(bucket), bucket, log.text, false),
	}, func(n network, r []series) {
		n.find("bytes sent against a bare PUT", r[0].over(r[1], sent), times, target{})
		n.find("time against a bare PUT", r[0].over(r[1], seconds), times, target{})
	})
}

// A savedText is a spill that is ready to be read.
type savedText struct {
	text   []byte
	bucket string
	node   func() *pannier.Pannier
	scope  spill.Scope
	ref    spill.Ref
}

func (b *bench) saveText(bucket string, text []byte) savedText {
	s := savedText{text: text, bucket: bucket, node: b.nodes(bucket)}
	var err error
	s.scope, err = spill.NewScope(session)
	b.must(err)
	s.ref, err = s.node().Spills().Save(b.ctx, session, bytes.NewReader(text))
	b.must(err)
	return s
}

// wholeRead reads into a buffer that is made once, outside the measurement.
func wholeRead(name string, want []byte, prepare func() func(dst *bytes.Buffer) error) contender {
	buf := bytes.NewBuffer(make([]byte, 0, len(want)+bytes.MinRead))
	return contender{name, func() trial {
		buf.Reset()
		read := prepare()
		return trial{func() error { return read(buf) }, func() error { return sameBytes(buf.Bytes(), want) }}
	}}
}

// fetchAll is a bare GET of the uncompressed text.
func (b *bench) fetchAll(s savedText) contender {
	bare, raw := b.bare(s.bucket), object{rawKey, s.text}
	b.must(bare.put(b.ctx, raw))
	return wholeRead(bare.name()+", into a ready buffer", s.text, func() func(*bytes.Buffer) error {
		return func(dst *bytes.Buffer) error { return bare.copyTo(b.ctx, dst, raw.key) }
	})
}

func readLog(b *bench) {
	s := b.saveText(b.server.Bucket(b.t), b.log().text)
	b.section("the whole log", "Pannier decompresses and verifies it. The bare SDK reads the uncompressed text and checks nothing.")
	b.compare([]contender{
		wholeRead("Pannier", s.text, func() func(*bytes.Buffer) error {
			node := s.node()
			return func(dst *bytes.Buffer) error {
				r, err := node.Spills().Read(b.ctx, s.scope, s.ref.Locator)
				if err != nil {
					return err
				}
				defer r.Close()
				_, err = io.Copy(dst, r)
				return err
			}
		}),
		b.fetchAll(s),
	}, func(n network, r []series) {
		n.find("time against a bare GET", r[0].over(r[1], seconds), times, target{})
	})
}

// middlePage returns a maker of trials that each read lines from another place
// in the middle half, since some chunks compress far better than others.
func (b *bench) middlePage(s savedText) func(*pannier.Pannier) trial {
	starts := []int{0} // not slices of lines, which the collector would have to scan
	for line := range bytes.Lines(s.text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	places := rand.New(rand.NewPCG(3, 4))
	return func(node *pannier.Pannier) trial {
		first := len(starts)/4 + places.IntN(len(starts)/2)
		want := s.text[starts[first]:starts[first+pageLines]]
		request := spill.PageRequest{Line: int64(first + 1), Lines: pageLines, MaxBytes: max(16<<10, len(want))}
		var page spill.Page
		return trial{
			run:   func() (err error) { page, err = node.Spills().Page(b.ctx, s.scope, s.ref.Locator, request); return err },
			check: func() error { return sameBytes(page.Raw, want) },
		}
	}
}

func pageLog(b *bench) {
	s := b.saveText(b.server.Bucket(b.t), b.log().text)
	b.section("200 lines from the middle of the log", "Each round reads from another place. "+
		"The bare SDK fetches all the uncompressed text, and is not charged for finding the lines.")
	cold, warm := b.middlePage(s), b.middlePage(s)
	b.compare([]contender{
		{"Pannier", func() trial { return cold(s.node()) }},
		{"Pannier, index cached", func() trial {
			node := s.node()
			_, err := node.Spills().Page(b.ctx, s.scope, s.ref.Locator, spill.PageRequest{Lines: 1})
			b.must(err)
			return warm(node)
		}},
		b.fetchAll(s),
	}, func(n network, r []series) {
		n.find("requests", r[0].worst(requests), count, atMost(2))
		n.find("bytes received", r[0].of(received), size, atMost(200_000))
		n.find("time against fetching all", r[0].over(r[2], seconds), times, target{})
		n.find("requests with the index cached", r[1].worst(requests), count, atMost(1))
	})
}
