package main

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/pannier/pannier/internal/testing/testimage"
)

const spillsPerSession = 10

// fillerKey spreads keys as a store in use has them: three quarters are
// attachments, by their hash, and the rest are spills, ten to a session.
func fillerKey(i int) string {
	sum := sha256.Sum256(strconv.AppendInt(nil, int64(i), 10))
	if i%4 > 0 {
		return tenant.Attachment(sum)
	}
	return tenant.Spill(fillerSession(i/4/spillsPerSession), sum)
}

func fillerSession(i int) string { return "session-" + strconv.Itoa(i) }

// filledStore returns a bucket of so many objects, and a spill in it.
func (b *bench) filledStore(objects int) savedText {
	bucket, text := b.server.Bucket(b.t), b.log().text
	b.fill(bucket, objects, fillerKey)
	return b.saveText(bucket, text[:min(len(text), 4<<20)])
}

func compareScales(b *bench) {
	sizes := []int{b.objects / 10, b.objects}
	b.section("a store ten times as large", "Three quarters of the objects are attachments and the rest spills, ten to a session. "+
		"The images are small and generated, a new one each round, so that the store's time is most of what is measured. The spill saved is 100 KB.")
	stores := []savedText{b.filledStore(sizes[0]), b.filledStore(sizes[1])}

	seed := uint64(0)
	next := func() picture {
		seed++
		return newPicture("", testimage.PNG(64, 64, seed))
	}
	operations := []struct {
		name    string
		prepare func(savedText) func() trial
	}{
		{"admit", func(s savedText) func() trial {
			return func() trial {
				p := next()
				return b.thenTake(admitTrial([]picture{p}, b.admitter(s.node())), s.bucket, p)
			}
		}},
		{"admit again", func(s savedText) func() trial {
			return func() trial {
				p := next()
				b.preload(s.node(), p)
				return b.thenTake(admitTrial([]picture{p}, b.admitter(s.node())), s.bucket, p)
			}
		}},
		{"open", func(s savedText) func() trial {
			return func() trial {
				p := next()
				return b.thenTake(b.openTrial(s.node(), b.preload(s.node(), p)[0], p), s.bucket, p)
			}
		}},
		{"save", func(s savedText) func() trial {
			return func() trial { return b.saveTrial(s.node(), s.bucket, fillerSession(0), s.text[:smallBytes]) }
		}},
		{"page", func(s savedText) func() trial {
			page := b.middlePage(s)
			return func() trial { return page(s.node()) }
		}},
	}
	for _, op := range operations {
		var contenders []contender
		for i, s := range stores {
			contenders = append(contenders, contender{fmt.Sprintf("%s among %s", op.name, count(float64(sizes[i]))), op.prepare(s)})
		}
		b.compare(contenders, func(n network, r []series) {
			n.find(op.name+": time against the smaller store", r[1].over(r[0], seconds), times, atMost(1.2))
		})
	}
}
