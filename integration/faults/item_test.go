//go:build linux

package faults_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

const tenant layout.Tenant = "default"

// An item is content that every process can make again from its seed.
type item struct {
	Seed   uint64
	Spill  bool
	Digest string
}

// newItem works the digest out from the format's definition, so that it does
// not depend on the code under test.
func newItem(seed uint64, isSpill bool) item {
	it := item{Seed: seed, Spill: isSpill}
	hashed := it.data()
	if isSpill {
		table := []byte("pannier-spill-v1\n")
		for chunk := range slices.Chunk(hashed, 256<<10) {
			sum := sha256.Sum256(chunk)
			table = binary.BigEndian.AppendUint32(append(table, sum[:]...), uint32(len(chunk)))
			table = binary.BigEndian.AppendUint32(table, uint32(bytes.Count(chunk, []byte("\n"))))
		}
		hashed = table
	}
	sum := sha256.Sum256(hashed)
	it.Digest = hex.EncodeToString(sum[:])
	return it
}

func (it item) data() []byte {
	r := rand.New(rand.NewPCG(it.Seed, 0))
	switch size := r.IntN(100); {
	case !it.Spill && size < 5:
		return testimage.PNG(192, 128, it.Seed)
	case !it.Spill:
		return testimage.PNG(8+r.IntN(56), 8+r.IntN(56), it.Seed)
	case size < 2: // spooled to a temp file, and sent with Expect: 100-continue
		return binary.BigEndian.AppendUint64(testtext.Noise(2200<<10, byte(it.Seed)), it.Seed)
	case size < 15: // several chunks, and more than one request to read
		return append(testtext.Noise(100<<10, byte(it.Seed)), bytes.Repeat(testtext.Log(10<<10, it.Seed), 20+r.IntN(40))...)
	}
	return testtext.Log(500+r.IntN(8000), it.Seed)
}

func (it item) id() attachment.ID      { return attachment.ID("sha256:" + it.Digest) }
func (it item) ns() string             { return fmt.Sprint("session", it.Seed%16) }
func (it item) locator() spill.Locator { return spill.Locator("spill://" + it.ns() + "/" + it.Digest) }

func (it item) scope() spill.Scope {
	scope, err := spill.NewScope(it.ns())
	if err != nil {
		panic(err)
	}
	return scope
}

func (it item) baseKey() string {
	sum, _ := layout.ParseDigest(it.Digest)
	if it.Spill {
		return tenant.Spill(it.ns(), sum)
	}
	if it.ofSession() {
		return layout.SessionOwner(imageSession).Base(tenant.Attachment(sum))
	}
	return tenant.Attachment(sum)
}

// imageSession owns about half of the images that have random seeds. The rest are the tenant's.
const imageSession = "images"

func (it item) ofSession() bool { return !it.Spill && it.Seed>>63 == 1 }
