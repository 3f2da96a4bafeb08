// Package testpdf builds small PDF files for tests. It imports no other package
// of Pannier.
package testpdf

import (
	"bytes"
	"crypto/md5"
	"crypto/rc4"
	"fmt"
	"slices"
	"strings"
)

// New returns a PDF of blank pages. Each seed gives a different file.
func New(pages, seed int) []byte { return File(Objects(pages), fmt.Sprintf("/Seed %d", seed)) }

// Objects returns the objects of a PDF of blank pages. The first is its catalog.
func Objects(pages int) []string {
	var kids strings.Builder
	for i := range pages {
		fmt.Fprintf(&kids, "%d 0 R ", i+3)
	}
	return append([]string{"<</Type/Catalog/Pages 2 0 R>>", fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", pages, &kids)},
		slices.Repeat([]string{"<</Type/Page/Parent 2 0 R/MediaBox[0 0 72 72]/Resources<<>>>>"}, pages)...)
}

// File numbers objects from 1, and adds entries to the trailer.
func File(objects []string, trailer string) []byte {
	out := []byte("%PDF-1.7\n")
	var rows strings.Builder
	for i, object := range objects {
		fmt.Fprintf(&rows, "%010d 00000 n \n", len(out))
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	size := len(objects) + 1
	return fmt.Appendf(out, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n", size, &rows, size, trailer, len(out))
}

// Encrypted returns a one-page PDF under the standard's 40-bit encryption. It has
// an owner's password, and opens without one if userPassword is empty.
func Encrypted(userPassword string) []byte {
	const (
		padding     = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"
		permissions = "\xc0\xff\xff\xff" // -64, which allows nothing but reading
		id          = "0123456789abcdef"
	)
	pad := func(password string) []byte { return []byte(password + padding)[:32] }
	encrypt := func(secret, text []byte) []byte {
		key := md5.Sum(secret)
		cipher, _ := rc4.NewCipher(key[:5]) // the key's length is valid
		text = bytes.Clone(text)
		cipher.XORKeyStream(text, text)
		return text
	}
	owner := encrypt(pad("owner"), pad(userPassword))
	user := encrypt(slices.Concat(pad(userPassword), owner, []byte(permissions+id)), pad(""))
	objects := append(Objects(1), fmt.Sprintf("<</Filter/Standard/V 1/R 2/P -64/O<%x>/U<%x>>>", owner, user))
	return File(objects, fmt.Sprintf("/Encrypt %d 0 R/ID[<%x><%[2]x>]", len(objects), id))
}
