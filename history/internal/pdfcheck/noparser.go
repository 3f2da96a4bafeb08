//go:build pannier_nopdf

package pdfcheck

import (
	"context"

	"github.com/pannier/pannier/internal/base/budget"
)

// Pages fails with [ErrNoParser].
func Pages(context.Context, []byte, *budget.Budget) (int, error) { return 0, ErrNoParser }
