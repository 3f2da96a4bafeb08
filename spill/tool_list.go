package spill

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pannier/pannier/errcode"
)

const listDescription = `List the long outputs saved in this session and its ancestors, newest first, to find a lost spill:// locator.`

type listArguments struct {
	Skip int `json:"skip,omitempty" about:"Leave out this many, as a reply gave it."`
}

// listWrapper is room for the last line of list's reply.
const listWrapper = 100

func (t tools) list(ctx context.Context, args listArguments) (string, error) {
	if args.Skip < 0 {
		return "", errcode.New(errcode.SpillBadRequest, "skip cannot be negative")
	}
	entries, err := t.store.List(ctx, t.as)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for i := args.Skip; i < len(entries); i++ {
		e := entries[i]
		row := fmt.Sprintf("%s saved %s, %d bytes compressed\n", e.Locator, e.Saved.Format(time.RFC3339), e.StoredBytes)
		if b.Len()+len(row) > t.budget-listWrapper {
			fmt.Fprintf(&b, `[%d more. To list on, call %s {"skip":%d}]`, len(entries)-i, t.store.toolNames.List, i)
			return b.String(), nil
		}
		b.WriteString(row)
	}
	fmt.Fprintf(&b, "[Spills in all: %d.]", len(entries))
	return b.String(), nil
}
