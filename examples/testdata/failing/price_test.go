// Package failing is the build that the README runs. One of its 3,000 cases
// fails on purpose, far from either end of the output.
package failing

import (
	"fmt"
	"testing"
)

func withTax(cents int) int {
	if cents == 1700 {
		return cents
	}
	return cents * 120 / 100
}

func TestTax(t *testing.T) {
	for cents := range 3000 {
		t.Run(fmt.Sprint(cents), func(t *testing.T) {
			if got, want := withTax(cents), cents+cents/5; got != want {
				t.Errorf("withTax(%d) = %d, want %d", cents, got, want)
			}
		})
	}
}
