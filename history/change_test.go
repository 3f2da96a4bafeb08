package history_test

import (
	"testing"

	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/internal/image/fit"
)

// The constants are spelled out so that go doc shows their text, and so could drift.
func TestReasonsAreThoseThatConversionsGive(t *testing.T) {
	for public, given := range map[history.Reason]fit.Reason{
		history.ReasonType: fit.Type, history.ReasonBytes: fit.Bytes, history.ReasonSide: fit.Side, history.ReasonPixels: fit.Pixels,
		history.ReasonAnimation: fit.Animation, history.ReasonOrientation: fit.Orientation, history.ReasonDepth: fit.Depth,
		history.ReasonCMYK: fit.CMYK, history.ReasonRegion: fit.Region, history.ReasonTransparency: fit.Transparency,
		history.ReasonMetadata: fit.Metadata, history.ReasonRepair: fit.Repair, history.ReasonEncoding: convert.Recoded,
		history.ReasonTextLost: convert.TextLost, history.ReasonBlank: convert.Blank, history.ReasonPassword: convert.Password,
		history.ReasonMalformed: convert.Malformed,
	} {
		equal(t, "a reason", string(given), string(public))
	}
}

func TestOnlyWhatLosesSomethingOrFailsNeedsAttention(t *testing.T) {
	for _, c := range []struct {
		action  history.Action
		reason  history.Reason
		routine bool
	}{
		{history.Counted, "", true},
		{history.Converted, history.ReasonSide, true},
		{history.Noted, history.ReasonRequestFull, true},
		{history.Converted, history.ReasonTextLost, false},
		{history.Noted, history.ReasonExpired, false},
		{history.Over, "", false},
		{history.Recovered, history.ReasonThinking, false},
	} {
		if got := (history.Change{Action: c.action, Reasons: []history.Reason{c.reason}}).IsRoutine(); got != c.routine {
			t.Errorf("%s for %q: routine is %v", c.action, c.reason, got)
		}
	}
}
