package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/gif"
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"sync"

	_ "golang.org/x/image/webp"
)

// goodImages has the size of each image that was accepted, by a hash of its type and
// data. A conversation sends the same images at every turn, and decoding is slow.
var goodImages sync.Map

// addImage decodes an image in full, as a provider does.
func (c *conversation) addImage(mediaType, encoded string) error {
	key := sha256.Sum256([]byte(mediaType + "," + encoded))
	if size, ok := goodImages.Load(key); ok {
		c.images = append(c.images, size.(image.Point))
		return nil
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return fmt.Errorf("an image has invalid base64 data, starting %.40q", encoded)
	}
	picture, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("could not process an image: %w", err)
	}
	if mediaType != "image/"+format {
		return fmt.Errorf("an image has the media type %q, but it is image/%s", mediaType, format)
	}
	goodImages.Store(key, picture.Bounds().Size())
	c.images = append(c.images, picture.Bounds().Size())
	return nil
}

var pageObject = regexp.MustCompile(`/Type\s*/Page\b`)

// addPDF counts a PDF's pages. It sees only those whose objects are not compressed.
func (c *conversation) addPDF(encoded string) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !bytes.HasPrefix(data, []byte("%PDF-")) {
		return fmt.Errorf("a document is not a PDF in base64: it starts %.40q", encoded)
	}
	c.pages += max(1, len(pageObject.FindAllIndex(data, -1)))
	return nil
}
