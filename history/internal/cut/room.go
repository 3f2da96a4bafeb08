package cut

import (
	"cmp"
	"math"
	"slices"
)

// A queue holds the items of one kind, oldest first.
type queue struct {
	items []*Item
	next  Load // for each measure, no item before this one frees any of it
}

// oldest returns the oldest item whose cutting frees some of a measure, or nil.
func (q *queue) oldest(m Measure) *Item {
	for ; q.next[m] < int64(len(q.items)); q.next[m]++ {
		if item := q.items[q.next[m]]; item.frees(m) > 0 {
			return item
		}
	}
	return nil
}

// makeRoom cuts the oldest items until they take a quarter of the room that the
// limit leaves them.
func (w *walk) makeRoom(m Measure) {
	limit, wasOver := w.limit(m), w.Total[m] > w.limit(m)
	// holds reports whether the items take more than so many eighths of their room.
	// The limit on Crowd ends once the last Wide image is cut.
	holds := func(eighths int64) bool {
		return w.limit(m) == limit && w.Total[m] > w.floor[m]+(limit-w.floor[m])*eighths/8
	}
	// Text is worth cutting only if it takes a good part of the room.
	withText := w.text[m] > (limit-w.floor[m])/8
	inSteps := w.Step > 0 && !withText
	for taken := 0; inSteps && (taken < w.Step || holds(8)) || !inSteps && holds(2); taken++ {
		item := w.oldest(m, func(i *Item) bool { return w.isOld(i) && (withText || i.Kind == Media) })
		if item == nil {
			break
		}
		w.cut(item)
	}
	// The newest results go only if the request would otherwise be full again at once.
	if wasOver && (holds(8) || withText && holds(7)) {
		for holds(4) {
			item := w.oldest(m, func(i *Item) bool { return i.turn < w.now })
			if item == nil {
				break
			}
			w.cut(item)
		}
	}
}

// isOld reports whether an item has been sent, and is not the text of a recent result.
func (w *walk) isOld(i *Item) bool { return i.turn < w.now && (i.Kind == Media || i.old) }

// useLastResort cuts the oldest Kept and Own items if they alone would get the request
// refused, until half of the limit is free. It reports whether it cut any.
func (w *walk) useLastResort() (used bool) {
	for m := range Tokens {
		for kind := Kept; !w.canMeet(m) && (kind == Kept || kind == Own && (m == Images || m == Bytes)); kind++ {
			q := &w.queues[kind]
			for item := q.oldest(m); item != nil && (!w.canMeet(m) || w.floor[m] > w.limit(m)/2 && item.turn < w.now); item = q.oldest(m) {
				w.cut(item)
				used = true
			}
		}
	}
	// If the words alone are too many bytes, nothing is worth fetching.
	for anything := func(*Item) bool { return true }; !w.canMeet(Bytes) && w.oldest(Bytes, anything) != nil; used = true {
		w.cut(w.oldest(Bytes, anything))
	}
	return used
}

// oldest returns the oldest of the media and texts that may be cut for a measure, or nil.
func (w *walk) oldest(m Measure, may func(*Item) bool) (found *Item) {
	for _, kind := range []Kind{Media, Text} {
		if item := w.queues[kind].oldest(m); item != nil && may(item) && (found == nil || item.turn < found.turn) {
			found = item
		}
	}
	return found
}

// trim makes a new turn's items fit a request that holds no others. None has been
// sent yet, so this is no edit. Images shrink before anything is cut, and then the
// largest go first.
func (w *walk) trim(items []*Item) {
	for m := range Wide {
		room := w.limit(m) - w.floor[m]
		if w.limit(m) == math.MaxInt64 || room < 0 || m == Crowd && sum(items, Wide) == 0 || sum(items, m) <= room {
			continue
		}
		var images []*Item
		rest := slices.DeleteFunc(slices.Clone(items), func(i *Item) bool {
			if m == Bytes && i.Shrinks && !i.Cut && i.Kind == Media {
				images = append(images, i)
				return true
			}
			return i.Kind > Text
		})
		slices.SortStableFunc(rest, func(a, b *Item) int { return cmp.Compare(b.frees(m), a.frees(m)) })
		// Images cannot shrink to nothing, so the rest is cut until they have an eighth of the room.
		left := room - sum(rest, m)
		for _, item := range rest {
			if left >= min(sum(images, m), room/8) || item.frees(m) == 0 {
				break
			}
			left += item.frees(m)
			w.cut(item)
		}
		if sum(images, m) > left {
			w.share(images, left-left/4) // the rest is for the turns to come
		}
	}
}

// share leaves small images whole, and divides what is left equally among the large.
func (w *walk) share(images []*Item, room int64) {
	const leastUseful = 1 << 10
	slices.SortStableFunc(images, func(a, b *Item) int { return cmp.Compare(a.Whole[Bytes], b.Whole[Bytes]) })
	for i, image := range images {
		switch even := room / int64(len(images)-i); {
		case image.Whole[Bytes] <= even:
		case even < leastUseful:
			w.cut(image)
		default:
			w.change(image, func() { image.Share = even })
		}
		room -= image.load()[Bytes]
	}
}

// sum returns how much of a measure cutting all that may be cut would gain.
func sum(items []*Item, m Measure) (n int64) {
	for _, item := range items {
		if item.Kind <= Text {
			n += item.frees(m)
		}
	}
	return n
}
