package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/message"
)

const (
	turns      = 20
	turnImages = 10
)

// A conversation opens with a message of images, and gains an answer and a
// question at each turn.
type conversation struct {
	pictures []picture
	refs     []attachment.Ref
}

// A builder writes a turn's messages in Anthropic's format. Turns count from 0.
type builder func(body *bytes.Buffer, turn int) error

func buildTurns(b *bench) {
	batch, bucket := b.images().batch, b.server.Bucket(b.t)
	var c conversation
	for i := range turnImages {
		// Bytes after an image's end make it a different file.
		p := batch[i%len(batch)]
		c.pictures = append(c.pictures, newPicture(p.name, slices.Concat(p.data, make([]byte, i/len(batch)))))
	}
	node, peers := b.nodes(bucket), b.peers(bucket)
	c.refs = b.preload(node(), c.pictures...)

	var body bytes.Buffer
	reference := b.glueBuilder(peers[0], c, true)
	wantBytes := 0
	for turn := range turns {
		body.Reset()
		b.must(reference(&body, turn))
		wantBytes += body.Len()
	}
	wantLast := crc32.ChecksumIEEE(body.Bytes())
	b.section(fmt.Sprintf("%d turns with %d images", turns, turnImages), fmt.Sprintf(
		"A node with nothing cached takes over a conversation that holds the images, and writes each turn's request, %s of JSON, into a buffer. "+
			"Everyone must write the same bytes. The peers fetch, verify and encode the images in parallel.", size(float64(body.Len()))))

	entry := func(name string, prepare func() builder) contender {
		return contender{name, func() trial {
			build, written := prepare(), 0
			return trial{
				run: func() error {
					for turn := range turns {
						body.Reset()
						if err := build(&body, turn); err != nil {
							return err
						}
						written += body.Len()
					}
					return nil
				},
				check: func() error {
					if written != wantBytes || crc32.ChecksumIEEE(body.Bytes()) != wantLast {
						return errors.New("the requests differ; this row needs images that Anthropic takes as they are")
					}
					return nil
				},
			}
		}}
	}
	contenders := []contender{entry("Pannier", func() builder { return b.pannierBuilder(node(), c) })}
	for _, p := range peers {
		contenders = append(contenders, entry(p.name(), func() builder { return b.glueBuilder(p, c, false) }))
	}
	last := peers[len(peers)-1]
	contenders = append(contenders, entry(last.name()+" and a cache", func() builder { return b.glueBuilder(last, c, true) }))
	b.compare(contenders, func(n network, r []series) {
		fastest := best(seconds, r[1:len(r)-1]...)
		n.find("time against the best peer without a cache, "+fastest.name, r[0].over(fastest, seconds), times, target{})
		n.find("time against a peer that caches the base64", r[0].over(r[len(r)-1], seconds), times, target{})
	})
}

func (b *bench) pannierBuilder(node *pannier.Pannier, c conversation) builder {
	profile, err := message.Preset("anthropic")
	b.must(err)
	profile.KeepMetadata, profile.MaxImages = true, 20 // the peers send each file whole
	var attachments []message.Attachment
	for i, ref := range c.refs {
		attachments = append(attachments, message.Attachment{Ref: ref, Order: &i})
	}
	first, err := message.New([]string{"question 0"}, attachments...)
	b.must(err)
	history := []message.Entry{{ID: "q0", Role: message.User, Message: first}}
	for turn := 1; turn < turns; turn++ {
		n := strconv.Itoa(turn)
		history = append(history,
			message.Entry{ID: "a" + n, Role: message.Assistant, Message: message.Text("answer " + n)},
			message.Entry{ID: "q" + n, Role: message.User, Message: message.Text("question " + n)})
	}
	return func(body *bytes.Buffer, turn int) error {
		folded, err := message.Fold(history[:1+2*turn])
		if err != nil {
			return err
		}
		request, err := node.Messages().Materialize(b.ctx, folded, profile, message.RequestOptions{})
		if err != nil {
			return err
		}
		_, err = request.WriteTo(body)
		return err
	}
}

// glueBuilder splices base64 into the JSON, which is several times faster than
// passing it through encoding/json, and reuses its buffers from turn to turn.
func (b *bench) glueBuilder(p client, c conversation, cached bool) builder {
	encoded := make([][]byte, len(c.pictures))
	return func(body *bytes.Buffer, turn int) error {
		if err := each(len(encoded), inFlight, func(i int) error {
			if cached && encoded[i] != nil {
				return nil
			}
			data, err := glueOpen(b.ctx, p, c.pictures[i])
			encoded[i] = base64.StdEncoding.AppendEncode(encoded[i][:0], data)
			return err
		}); err != nil {
			return err
		}
		body.WriteString(`[{"role":"user","content":[`)
		for i, ref := range c.refs {
			body.WriteString(`{"type":"image","source":{"type":"base64","media_type":"` + ref.MediaType + `","data":"`)
			body.Write(encoded[i])
			body.WriteString(`"}},`)
		}
		body.WriteString(`{"type":"text","text":"question 0"}]}`)
		for n := 1; n <= turn; n++ {
			fmt.Fprintf(body, `,{"role":"assistant","content":[{"type":"text","text":"answer %d"}]}`, n)
			fmt.Fprintf(body, `,{"role":"user","content":[{"type":"text","text":"question %d"}]}`, n)
		}
		return body.WriteByte(']')
	}
}
