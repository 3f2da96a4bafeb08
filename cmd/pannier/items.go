package main

import (
	"context"
	"fmt"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// An item is an attachment or a spill that the command line names, and what became of it.
type item struct {
	Name        string `json:"item"` // its id or locator
	store.Tally        // what was erased

	err error
}

func (it *item) isSpill() bool { return layout.IsLocator(it.Name) }

// eachItem calls do once for each item that the arguments name, several at a time, and
// goes on past failures. It does nothing unless every argument is an id or a locator.
func eachItem(ctx context.Context, args []string, do func(*item) error) (items []*item, err error) {
	var names []string
	named := make(map[string]*item)
	for i, arg := range args {
		it := &item{Name: arg}
		if it.isSpill() {
			_, err = spill.ParseLocator(arg)
		} else {
			_, err = attachment.ParseID(arg)
		}
		if err != nil {
			return nil, errcode.New(errcode.Of(err),
				"argument %d is neither an id (sha256:<64 lower-case hex digits>) nor a locator (spill://<session>/<the same>), so nothing was done", i+1)
		}
		if named[arg] == nil {
			named[arg], names, items = it, append(names, arg), append(items, it)
		}
	}
	return items, objects.Each(ctx, names, func(name string) error {
		it := named[name]
		it.err = do(it)
		return it.err
	})
}

// An itemFailure is an id, locator or key on which a command failed.
type itemFailure struct {
	Item  string       `json:"item"`
	Code  errcode.Code `json:"code"`
	Error string       `json:"error"`
}

func newItemFailure(item string, err error) itemFailure {
	return itemFailure{Item: item, Code: errcode.Of(err), Error: err.Error()}
}

func (f itemFailure) String() string { return oneLine(fmt.Sprintf("failed  %s  %s", f.Item, f.Error)) }
