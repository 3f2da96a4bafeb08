package admission

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/base/ordered"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/mediatype"
)

const defaultDecodeMemory = 256 << 20

// A Checker judges batches in two steps, so that a caller can do other work
// during the costly one. A batch is acceptable only once it has passed both
// [Checker.Inspect] and [Checker.Validate].
//
// A Checker is safe for concurrent use. Make one for each store: all its
// batches share one memory budget.
type Checker struct {
	limits  Limits
	allowed allowList
	memory  *budget.Budget
}

// NewChecker returns a checker whose validations together hold at most
// decodeMemory bytes of working memory, or 256 MiB if that is 0. An image
// that needs more than all of it is validated alone.
//
// A negative number or a malformed entry of AllowTypes is
// [errcode.StoreMisconfigured].
func NewChecker(limits Limits, decodeMemory int64) (*Checker, error) {
	if err := limits.checkSigns(); err != nil {
		return nil, err
	}
	if decodeMemory < 0 {
		return nil, errcode.New(errcode.StoreMisconfigured, "the decode memory is %d bytes; use a positive number, or 0 for the default", decodeMemory)
	}
	allowed, err := parseAllowList(limits.AllowTypes)
	if err != nil {
		return nil, err
	}
	return &Checker{limits.withDefaults(), allowed, budget.New(cmp.Or(decodeMemory, defaultDecodeMemory))}, nil
}

// Limits returns a copy of the limits in force, with defaults filled in.
func (c *Checker) Limits() Limits { return c.limits.withDefaults() }

// Inspect makes every check that needs no decompression: the count, base64,
// sizes, types, and the dimensions and frames that headers claim. It returns
// one item for each input, or the error of the first input that fails.
func (c *Checker) Inspect(inputs []Input) ([]Item, error) {
	if len(inputs) > c.limits.MaxItems {
		return nil, errcode.New(errcode.AttachmentTooMany, "the batch has %d items, and the limit is %d; send fewer files at a time, or raise --max-files (MaxItems in Go)", len(inputs), c.limits.MaxItems)
	}
	items := make([]Item, len(inputs))
	var total int64
	for i, in := range inputs {
		item := &items[i]
		item.label = label{i + 1, in.Name}
		data, urlType, err := c.limits.content(item.label, in, total)
		if err != nil {
			return nil, err
		}
		more, err := parseAllowList(in.AllowTypes)
		if err != nil {
			return nil, err
		}
		if item.MediaType, err = append(more, c.allowed...).resolve(item.label, data, in.MediaType, urlType); err != nil {
			return nil, err
		}
		if mediatype.IsText(item.MediaType) {
			if data, err = toUTF8(item.label, data, urlType, in.MediaType); err == nil {
				err = c.limits.checkSize(item.label, int64(len(data)), total, true)
			}
			if err != nil {
				return nil, err
			}
		}
		item.Data = data
		total += int64(len(data))
		if IsImage(item.MediaType) {
			if item.Width, item.Height, err = c.measure(*item); err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}

// measure returns an image's size if all that its headers claim is within the limits.
func (c *Checker) measure(item Item) (w, h int, err error) {
	header, err := imagecheck.ReadHeader(item.Data)
	if err != nil {
		return 0, 0, item.broken(err)
	}
	if err := c.limits.checkCanvas(item.label, header.Width, header.Height); err != nil {
		return 0, 0, err
	}
	frames, countErr := imagecheck.CountFrames(item.Data)
	if err := c.limits.checkFrames(item.label, frames); err != nil {
		return 0, 0, err
	}
	if countErr != nil {
		return 0, 0, item.broken(countErr)
	}
	return header.Width, header.Height, nil
}

func (item Item) broken(why error) error {
	name := formatName(item.MediaType)
	switch {
	case errors.Is(why, format.ErrUnsupported):
		return item.label.refuse(errcode.AttachmentUnsupportedType, "is an unusual kind of %s: %v; convert it to an ordinary PNG or JPEG", name, why)
	case errors.Is(why, imagecheck.ErrPanic):
		return item.label.refuse(errcode.AttachmentInvalidImage, "could not be checked as a %s: %v; save it again, and report this bug with the file", name, why)
	}
	return item.label.refuse(errcode.AttachmentInvalidImage, "is a truncated or broken %s: %v; save or download it again", name, why)
}

// Validate walks all the data of every image among items, on all cores.
// However the work is scheduled, the error is that of the first item that
// fails. If ctx ends first, the work stops and the error is ctx's.
func (c *Checker) Validate(ctx context.Context, items []Item) error {
	// Once an item has failed, only earlier ones can change the result. Each item's
	// context is a child of the one before, so cancelling it stops all later items.
	contexts, cancels, order := make([]context.Context, len(items)), make([]context.CancelFunc, len(items)), make([]int, len(items))
	for i := range items {
		ctx, cancels[i] = context.WithCancel(ctx)
		defer cancels[i]()
		contexts[i], order[i] = ctx, i
	}
	// The slowest start first, so that the cores finish together.
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(items[b].cost(), items[a].cost()) })

	errs := make([]error, len(items))
	var workers errgroup.Group
	workers.SetLimit(ordered.Cores())
	for _, i := range order {
		workers.Go(func() error {
			if errs[i] = c.validate(contexts[i], items[i], i); errs[i] != nil {
				cancels[i]()
			}
			return nil
		})
	}
	_ = workers.Wait() // the first error in time is not the one to report
	return cmp.Or(errs...)
}

// cost estimates validation time, in no unit. WebP's arithmetic coding is the
// slowest to walk, byte for byte.
func (item Item) cost() int64 {
	if item.MediaType == WebP {
		return 4 * int64(len(item.Data))
	}
	return int64(len(item.Data))
}

// validate trusts no exported field of item, since a caller may have set them.
func (c *Checker) validate(ctx context.Context, item Item, index int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	item.label.position = cmp.Or(item.label.position, index+1)
	if found := imagecheck.Sniff(item.Data); found != item.MediaType && (found != "" || IsImage(item.MediaType)) {
		return item.label.mismatch(item.MediaType, mediatype.Sniff(item.Data))
	}
	if !IsImage(item.MediaType) {
		return nil
	}
	if _, _, err := c.measure(item); err != nil {
		return err
	}
	if err := imagecheck.Validate(ctx, item.Data, c.memory); err != nil {
		return cmp.Or(ctx.Err(), item.broken(err))
	}
	return nil
}
