// Package jpegfile checks, splits, decodes and encodes JPEG files, as ITU-T T.81
// defines them. Of Pannier's packages it imports only format, raster and budget.
//
// It stands in for image/jpeg, which cannot decode at a smaller size or write a
// colour profile, holds every pixel to validate a file, and takes 2.5 times as
// long or more at each of these jobs.
//
// One walk over a file's compressed data serves both [Validate], which keeps
// no coefficient, and decoding, which keeps those that the wanted size needs.
// Its functions take only data that begins with JPEG's signature.
package jpegfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
)

// JPEG markers, from table B.1 of ITU-T T.81.
const (
	markerTEM   = 0x01
	markerSOF0  = 0xc0
	markerSOF2  = 0xc2
	markerDHT   = 0xc4
	markerDAC   = 0xcc
	markerSOF15 = 0xcf
	markerRST0  = 0xd0
	markerRST7  = 0xd7
	markerSOI   = 0xd8
	markerEOI   = 0xd9
	markerSOS   = 0xda
	markerDQT   = 0xdb
	markerDNL   = 0xdc
	markerDRI   = 0xdd
	markerAPP0  = 0xe0
	markerAPP1  = 0xe1
	markerAPP2  = 0xe2
	markerAPP14 = 0xee
	markerAPP15 = 0xef
	markerSOF55 = 0xf7 // JPEG-LS
	markerCOM   = 0xfe
)

var errNoEOI = errors.New("it ends before its end-of-image marker")

// cutSegment returns the next marker and its body, if it has one. Like
// libjpeg, it passes over fill bytes and stray bytes before the marker.
func cutSegment(data []byte) (marker byte, body, rest []byte, err error) {
	for marker == 0 || marker == 0xff {
		i := bytes.IndexByte(data, 0xff)
		if i < 0 || i+1 == len(data) {
			return 0, nil, nil, errNoEOI
		}
		marker, data = data[i+1], data[i+1:]
	}
	data = data[1:]
	if marker == markerTEM || markerRST0 <= marker && marker <= markerEOI {
		return marker, nil, data, nil
	}
	if len(data) < 2 || be16(data) > len(data) {
		return 0, nil, nil, errNoEOI
	}
	if be16(data) < 2 {
		return 0, nil, nil, errors.New("a segment has an impossible length")
	}
	return marker, data[2:be16(data)], data[be16(data):], nil
}

// A segment is a marker, its body if it has one, and the offset after them.
type segment struct {
	marker byte
	body   []byte
	end    int
}

// segments yields a file's segments, as far as the first that is cut short or
// malformed. It passes over image data without decoding it.
func segments(data []byte) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		marker, body, rest, err := cutSegment(data[2:])
		for err == nil && yield(segment{marker, body, len(data) - len(rest)}) {
			marker, body, rest, err = cutSegment(rest)
		}
	}
}

func be16(b []byte) int { return int(binary.BigEndian.Uint16(b)) }

// isIgnored reports whether a marker may stand anywhere, and says nothing about
// how the image data is coded.
func isIgnored(marker byte) bool {
	return markerAPP0 <= marker && marker <= markerAPP15 || markerRST0 <= marker && marker <= markerRST7 ||
		marker == markerCOM || marker == markerDNL || marker == markerTEM
}
