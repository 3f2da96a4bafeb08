package integration_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// outageTurn is a call of a tool, and its result of a screenshot and a long log.
func outageTurn(n uint64) []byte {
	return fmt.Appendf(nil, `{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"run","input":{}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":[`+
		`{"type":"image","source":{"type":"base64","media_type":"image/png","data":%s}},{"type":"text","text":%s}]}]}`,
		n, loadJSON(testimage.PNG(64, 64, n)), loadJSON(string(testtext.Log(200_000, n))))
}

// serviceOutage takes a conversation's turns on two replicas while MinIO is stopped.
func serviceOutage(t *testing.T, s service) {
	testserver.Slow(t, "it stops MinIO")
	a, _ := s.replica()
	b, _ := s.replica()
	stow := func(c serviceClient, turns []byte) []byte {
		stowed, err := c.do("POST /v1/stow", "", fmt.Appendf(nil, "[%s]", turns))
		must(t, err)
		return stowed[1 : len(stowed)-1]
	}
	request := func(c serviceClient, turns ...[]byte) []byte {
		restored, err := c.do("POST /v1/restore?profile=anthropic", "", fmt.Appendf(nil, `{"messages":[%s]}`, bytes.Join(turns, []byte(","))))
		must(t, err)
		return bytes.TrimSuffix(restored, []byte("]}"))
	}
	log := [][]byte{stow(a, outageTurn(1))}
	request(a, log...)
	sent := request(b, log...)

	s.minio.Kill()
	for i, c := range []serviceClient{a, b} {
		if health, err := c.do("GET /readyz", "", nil); err != nil || !bytes.Contains(health, []byte("degraded")) {
			t.Errorf("in an outage, readiness is %s, %v", health, err)
		}
		// The deadline is well short of the 25 s for which a patient request retries.
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithTimeout(c.ctx, 15*time.Second)
		start, turn := time.Now(), outageTurn(uint64(2+i))
		log = append(log, stow(c, turn))
		next := request(c, log...)
		t.Log("a turn in the outage took", time.Since(start))
		if len(log[len(log)-1]) < len(turn) || !bytes.HasPrefix(next, sent) || len(next) > len(sent)+30_000 {
			t.Fatalf("a turn of %d bytes was logged as %d, and took the request from %d bytes to %d", len(turn), len(log[len(log)-1]), len(sent), len(next))
		}
		_, err := c.attach(testimage.PNG(8, 8, 1))
		wantCode(t, "an upload in an outage", err, errcode.StoreUnavailable)
		sent = next
		cancel()
	}

	s.minio.Restart()
	for _, c := range []serviceClient{a, b} {
		for giveUp := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			if _, err := c.do("GET /v1/usage", "", nil); err == nil || time.Now().After(giveUp) {
				must(t, err)
				break
			}
		}
	}
	mended := stow(a, bytes.Join(log, []byte(",")))
	cold, _ := s.replica()
	if after := request(cold, mended); len(mended) > 30_000 || !bytes.Equal(after, sent) {
		t.Errorf("the mended log has %d bytes, and its request %d where the last had %d", len(mended), len(after), len(sent))
	}
}
