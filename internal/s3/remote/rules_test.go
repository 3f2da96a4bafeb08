package remote

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/errcode"
)

// A ruleServer holds one bucket's lifecycle configuration.
type ruleServer struct {
	mu   sync.Mutex
	text []byte
}

// A ruleClient is a driver whose writes take some time to arrive.
type ruleClient struct {
	Driver
	server *ruleServer
	delay  time.Duration
}

func (c ruleClient) Setting(_ context.Context, method, _ string, s Setting) (Setting, error) {
	if method == http.MethodPut {
		time.Sleep(c.delay)
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if method == http.MethodPut {
		c.server.text = s.XML
	}
	return Setting{XML: c.server.text}, nil
}

func TestStoresThatChangeOneBucketsRulesAtOnceKeepEachOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &ruleServer{text: []byte(noRules)}
		var stores []*Backend
		for i, prefix := range []string{"", "app", "app/nested"} {
			b, err := New(ruleClient{server: server, delay: time.Duration(i+1) * 200 * time.Millisecond}, "bucket", prefix, Retry{})
			if err != nil || b.SetRules(t.Context(), map[string]int{"v1/spills/": 7}) != nil {
				t.Fatal("the first rules were not set")
			}
			stores = append(stores, b)
		}
		var calls sync.WaitGroup
		for _, b := range stores {
			calls.Go(func() {
				if err := b.SetRules(t.Context(), map[string]int{"v1/spills/": 90}); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if !parsedRules(t, server.text).has(map[string]int{"v1/spills/": 90, "app/v1/spills/": 90, "app/nested/v1/spills/": 90}) {
			t.Errorf("the rules end as %s", server.text)
		}
	})
}

func TestNewRefusesNegativeBounds(t *testing.T) {
	for _, retry := range []Retry{{Attempts: -1}, {Stall: -time.Second}} {
		if _, err := New(ruleClient{}, "bucket", "", retry); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("%+v: got %v", retry, err)
		}
	}
}
