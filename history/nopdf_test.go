//go:build pannier_nopdf

package history_test

import (
	"strings"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

func TestWithNoParserAPDFIsKeptAndNeverSentUnchecked(t *testing.T) {
	w, doc := newWorld(t), in(userMessage, fill(anthropicPDF, "", testpdf.New(3, 1), ""))
	stowed, changes := w.stow(doc)
	equal(t, "the report", summary(changes), "stowed /content/0")
	if strings.Contains(stowed, "pages=") {
		t.Errorf("the reference gives pages that were not counted: %s", stowed)
	}
	equal(t, "restored", w.restore(stowed), doc)

	counted := strings.Replace(stowed, "&bytes=", "&pages=3&bytes=", 1) // as another node stows it
	for _, log := range []string{doc, stowed, counted} {
		_, err := w.Restore(t.Context(), []byte(log), history.RestoreOptions{Profile: w.profile("anthropic", "")})
		wantCode(t, err, errcode.StoreMisconfigured, "pannier_nopdf")
		_, changes = w.fit(log, "anthropic", `"documentTypes":["text/*"]`)
		equal(t, "the note", changes[0].Detail, "[file (application/pdf) is not shown: this model does not take files of this type]")
	}
}
