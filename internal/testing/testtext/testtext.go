// Package testtext makes text for tests and benchmarks to spill. It imports only
// the standard library.
package testtext

import (
	"bytes"
	"fmt"
	"math/rand/v2"
)

// Log returns about size bytes of numbered lines, the same for the same seed.
// They compress about as well as a real log.
func Log(size int, seed uint64) []byte {
	r := rand.New(rand.NewPCG(seed, 1))
	events := []string{"compiling", "linking", "cached", "fetched", "warning: unused variable in", "résumé 图", "ok"}
	var b bytes.Buffer
	for line := 1; b.Len() < size; line++ {
		fmt.Fprintf(&b, "%07d %s pkg/module%d/file%d.go in %dms [%08x]\n",
			line, events[r.IntN(len(events))], r.IntN(40), r.IntN(300), r.IntN(900), r.Uint32())
	}
	return b.Bytes()
}

// Noise returns size bytes that do not compress, the same for the same seed.
func Noise(size int, seed byte) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b) // cannot fail
	return b
}

// Records returns about size bytes of JSON Lines, the same for the same seed.
// Every hundredth record has the level "error".
func Records(size int, seed uint64) []byte {
	r := rand.New(rand.NewPCG(seed, 2))
	services := []string{"auth", "billing", "search"}
	var b bytes.Buffer
	for id := 1; b.Len() < size; id++ {
		level := "info"
		if id%100 == 0 {
			level = "error"
		}
		fmt.Fprintf(&b, `{"id":%d,"level":%q,"service":%q,"message":"request %08x took %d ms","tags":["a","b"]}`+"\n",
			id, level, services[r.IntN(len(services))], r.Uint32(), r.IntN(900))
	}
	return b.Bytes()
}

// Table returns about size bytes of CSV with a header, the same for the same seed.
func Table(size int, seed uint64) []byte {
	r := rand.New(rand.NewPCG(seed, 3))
	countries, kinds := []string{"DE", "FR", "JP"}, []string{"sale", "sale", "refund"}
	b := bytes.NewBufferString("order,country,kind,amount,note\n")
	for id := 1; b.Len() < size; id++ {
		fmt.Fprintf(b, "%d,%s,%s,%d.%02d,\"card %08x, online\"\n", id, countries[r.IntN(3)], kinds[r.IntN(3)], r.IntN(900), r.IntN(100), r.Uint32())
	}
	return b.Bytes()
}
