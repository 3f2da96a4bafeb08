package plan

import (
	"math/bits"
	"slices"
)

// shareRoom limits the bytes of the images in each message that would overfill
// the request even if it were the only message with attachments.
//
// A share depends on the message itself and on the room, and not on newer
// attachments. So the images keep their bytes when the conversation moves on,
// which spares both the provider's prompt cache and a second conversion.
func (j *job) shareRoom() {
	for rest := j.candidates; len(rest) > 0; {
		turn := firstTurn(rest)
		rest = rest[len(turn):]

		images, room := j.imageRoom(turn)
		sizes := make([]int64, len(images))
		for i, c := range images {
			sizes[i] = j.expectedBytes(c)
		}
		// Small images stay whole, and the large ones divide what is left.
		slices.Sort(sizes)
		for i, size := range sizes {
			if even := room / int64(len(sizes)-i); size > even {
				setShare(images, even)
				break
			}
			room -= size
		}
	}
}

// shareEqually gives all of a message's images the same share.
func (j *job) shareEqually(turn []candidate) {
	if images, room := j.imageRoom(turn); len(images) > 0 {
		setShare(images, room/int64(len(images)))
	}
}

func setShare(images []*candidate, bytes int64) {
	for _, c := range images {
		c.share = steady(bytes)
	}
}

// steady lowers a limit on an image's bytes to one that seldom changes, although
// the room falls a little at every turn: it keeps the three highest bits. It
// first allows for a conversion whose media type has a longer name.
func steady(limit int64) int64 {
	limit = max(limit-int64(len("jpeg")), 0)
	shift := max(bits.Len64(uint64(limit))-3, 0)
	return limit >> shift << shift
}

// imageRoom returns as many of a message's images as the request can hold, and
// the bytes that are left for their base64 beside the message's documents.
func (j *job) imageRoom(turn []candidate) (images []*candidate, room int64) {
	room = j.room
	for i := range turn {
		c := &turn[i]
		if c.isImage() {
			if len(images) < j.imagesLeft(tally{}) {
				images = append(images, c)
				room -= c.wrapping()
			}
		} else if size := c.wrapping() + j.expectedBytes(c); size <= room {
			room -= size
		}
	}
	return images, room
}

// wrapping returns the cost of the candidate's block without its payload.
func (c *candidate) wrapping() int64 {
	return c.cost(Outcome{MediaType: c.Ref.MediaType, Width: c.Ref.Width, Height: c.Ref.Height, Remote: c.Remote})
}

// expectedBytes estimates a candidate's payload from its reference.
func (j *job) expectedBytes(c *candidate) int64 {
	if c.isImage() {
		return within(base64Bytes(c.Ref.Bytes), j.MaxImageBytes)
	}
	return base64Bytes(c.Ref.Bytes)
}

// firstTurn returns the candidates that are in the same message as the first.
func firstTurn(candidates []candidate) []candidate {
	for i := range candidates {
		if candidates[i].Turn != candidates[0].Turn {
			return candidates[:i]
		}
	}
	return candidates
}
