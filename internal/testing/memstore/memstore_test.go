package memstore_test

import (
	"testing"

	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Suite{New: func(*testing.T) store.Backend { return new(memstore.Backend) }}.Run(t)
}
