package main

import (
	"errors"
	"runtime"
	"strconv"

	"github.com/pannier/pannier/admission"
)

// validateTrial checks afterwards that the same function refuses half the file.
func validateTrial(name string, data []byte, validate func([]byte) error) contender {
	checked := false
	return contender{name, func() trial {
		return trial{
			run: func() error { return validate(data) },
			check: func() error {
				if !checked && validate(data[:len(data)/2]) == nil {
					return errors.New("half the file passes too")
				}
				checked = true
				return nil
			},
		}
	}}
}

func validateEach(b *bench) {
	images := b.images()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	checker, err := admission.NewChecker(admission.Limits{}, 0)
	b.must(err)
	validate := func(data []byte) error {
		items, err := checker.Inspect([]admission.Input{{Data: data}})
		if err != nil {
			return err
		}
		return checker.Validate(b.ctx, items)
	}
	b.section("each image, on one thread", "Admission's checks against a full decode by Go's own decoders. No store is involved.")
	b.header("image", "rounds", "Pannier", "decoding", "Pannier allocates", "decoding allocates")
	for _, p := range images.all {
		r, err := b.measure(link{}, []contender{validateTrial("Pannier", p.data, validate), validateTrial("decoding", p.data, decode)})
		b.must(err)
		ours, theirs := r[0], r[1]
		b.line(p.name, strconv.Itoa(len(ours.samples)), ours.of(seconds).in(milliseconds), theirs.of(seconds).in(milliseconds),
			size(ours.of(allocated).median), size(theirs.of(allocated).median))
		network{bench: b}.find(p.name+": time against decoding", ours.over(theirs, seconds), times, atMost(0.5).onlyIf(images.real))
	}
}
