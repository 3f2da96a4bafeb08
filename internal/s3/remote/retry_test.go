package remote

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestPauseFollowsRetryAfterUpToALimit(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"3":                             3 * time.Second,
		"Sat, 01 Jan 2000 00:00:02 GMT": 2 * time.Second, // the bubble's clock starts at that midnight
		"120":                           maxRetryAfter,
		"Fri, 31 Dec 1999 00:00:00 GMT": 0,
		"-1":                            0,
		"soon":                          0,
		"":                              0,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			reply := &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {header}}}
			err := new(attempts).pause(t.Context(), NewRefusal(reply, errors.New("busy")))
			if paused := time.Since(start); err != nil || paused < max(want, firstPause/2) || paused > want+firstPause {
				t.Errorf("Retry-After %q: paused %v, %v", header, paused, err)
			}
		})
	}
}
