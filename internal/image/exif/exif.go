// Package exif reads the two facts that Pannier needs from EXIF data: which way
// up a picture is, and whether it says where it was taken. It imports no other
// package of Pannier.
package exif

import "encoding/binary"

const (
	tagOrientation, tagGPS = 0x0112, 0x8825
	typeShort, typeLong    = 3, 4
	entryLen               = 12
)

// Tags is what [Read] finds.
type Tags struct {
	Orientation int  // from 1 to 8, where 1 is upright
	HasLocation bool // there is a directory of GPS tags
}

// OnlyOrientation returns a TIFF structure whose only tag is the orientation.
func OnlyOrientation(orientation int) []byte {
	return []byte{
		'M', 'M', 0, '*', 0, 0, 0, 8, // big-endian, and the directory comes next
		0, 1, tagOrientation >> 8, tagOrientation & 0xff, 0, typeShort, 0, 0, 0, 1, 0, byte(orientation), 0, 0,
		0, 0, 0, 0, // no further directory
	}
}

// Read reads the first directory of a TIFF structure. Like viewers, it takes
// what is missing or malformed to mean an upright picture.
func Read(tiff []byte) Tags {
	tags := Tags{Orientation: 1}
	var order binary.ByteOrder
	switch {
	case len(tiff) < 8:
		return tags
	case string(tiff[:4]) == "II*\x00":
		order = binary.LittleEndian
	case string(tiff[:4]) == "MM\x00*":
		order = binary.BigEndian
	default:
		return tags
	}
	offset := int64(order.Uint32(tiff[4:]))
	if offset+2 > int64(len(tiff)) {
		return tags
	}
	entries := tiff[offset+2:]
	for n := order.Uint16(tiff[offset:]); n > 0 && len(entries) >= entryLen; n, entries = n-1, entries[entryLen:] {
		var value uint32
		switch order.Uint16(entries[2:]) {
		case typeShort:
			value = uint32(order.Uint16(entries[8:]))
		case typeLong:
			value = order.Uint32(entries[8:])
		}
		switch tag := order.Uint16(entries); {
		case tag == tagGPS:
			tags.HasLocation = true
		case tag == tagOrientation && value >= 1 && value <= 8:
			tags.Orientation = int(value)
		}
	}
	return tags
}
