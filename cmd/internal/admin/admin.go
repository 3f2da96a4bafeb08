// Package admin holds the operator's two checks: [Verify] reads a store's
// content back, and [Doctor] tries what Pannier needs from the store itself. It
// also puts retention settings into words, for Doctor and for the command.
// It may import lifecycle, store, errcode and the shared internal packages,
// and no backend.
package admin
