package remote

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pannier/pannier/store"
)

func configOf(rules ...string) []byte {
	return []byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + rulesTag + strings.Join(rules, "") + "</LifecycleConfiguration>")
}

func ruleOf(id, inside string) string {
	return "<Rule><ID>" + id + "</ID><Status>Enabled</Status>" + inside + "</Rule>"
}

func parsedRules(t *testing.T, text []byte) ruleDocument {
	t.Helper()
	doc, err := parseRules(text)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

const inAWeek = "<Expiration><Days>7</Days></Expiration>"

var variedRules = configOf(
	ruleOf("bucket", "<Filter/>"+inAWeek),
	ruleOf("parent", "<Prefix>ap</Prefix>"+inAWeek),
	ruleOf("sibling", "<Filter><Prefix>app2/</Prefix></Filter>"+inAWeek),
	ruleOf("tagged", "<Filter><Tag><Key>k</Key><Value>v</Value></Tag></Filter>"+inAWeek),
	ruleOf("tagged too", "<Filter><And><Prefix>app/</Prefix><Tag><Key>k</Key></Tag></And></Filter>"+inAWeek),
	ruleOf("large", "<Filter><And><Prefix>app/v1/</Prefix><ObjectSizeGreaterThan>9</ObjectSizeGreaterThan></And></Filter>"+inAWeek),
	ruleOf("dated", "<Expiration><Date>2031-01-01T00:00:00.000Z</Date></Expiration>"),
	ruleOf("uploads", "<AbortIncompleteMultipartUpload><DaysAfterInitiation>1</DaysAfterInitiation></AbortIncompleteMultipartUpload>"),
	ruleOf("cooler", "<Transition><Days>30</Days><StorageClass>GLACIER_IR</StorageClass></Transition>"),
	ruleOf("frozen", "<Transition><Days>0</Days><StorageClass>GLACIER</StorageClass></Transition>"),
	ruleOf("versions", "<NoncurrentVersionExpiration><NoncurrentDays>3</NoncurrentDays></NoncurrentVersionExpiration>"),
	"<Rule><ID>off</ID><Status>Disabled</Status>"+inAWeek+"</Rule>",
	"<Rule><Action><Delete/></Action><Condition><Age>3</Age></Condition></Rule>",
	ruleOf("new action", "<Prefix>app/v1/</Prefix><Shred><Days>1</Days></Shred>"),
	ruleOf("new action elsewhere", "<Prefix>logs/</Prefix><Shred><Days>1</Days></Shred>"),
	ruleOf("new filter", "<Filter><Not><Prefix>app/</Prefix></Not></Filter>"+inAWeek),
	ruleOf("new date", "<Expiration><CreatedBeforeDate>2031-01-01T00:00:00Z</CreatedBeforeDate></Expiration>"),
	ruleOf("odd date", "<Expiration><Date>2031-01-01</Date></Expiration>"),
	ruleOf(ruleID("app/v1/spills/"), "<Filter><Prefix>app/v1/spills/</Prefix></Filter>"+inAWeek),
)

func TestRulesThatReachAStore(t *testing.T) {
	want := []store.Rule{
		{ID: "bucket", Days: 7},
		{ID: "parent", Days: 7},
		{ID: "large", Prefix: "v1/", Days: 7, Partial: true},
		{ID: "dated", Date: time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)},
		{ID: "frozen", Days: 1, Partial: true},
		{ID: "versions", OldVersionDays: 3},
		{ID: "off", Days: 7, Disabled: true},
		{Unknown: true},
		{ID: "new action", Prefix: "v1/", Unknown: true},
		{ID: "new filter", Days: 7, Unknown: true},
		{ID: "new date", Unknown: true},
		{ID: "odd date", Unknown: true},
		// The id is a contract: the Terraform module builds the same one.
		{ID: "pannier-8cfa2ca4bbd97ad9", Prefix: "v1/spills/", Days: 7, Own: true},
	}
	if diff := cmp.Diff(want, parsedRules(t, variedRules).reaching("app/")); diff != "" {
		t.Error(diff)
	}
}

func TestOurRuleTakesTheFormOfTheOthers(t *testing.T) {
	for other, want := range map[string]string{
		"<Prefix>logs/</Prefix>":                  "</ID><Prefix>a&amp;b/</Prefix>",
		"<Filter><Prefix>logs/</Prefix></Filter>": "</ID><Filter><Prefix>a&amp;b/</Prefix></Filter>",
	} {
		got := parsedRules(t, configOf(ruleOf("theirs", other+inAWeek))).with(map[string]int{"a&b/": 3})
		if !bytes.Contains(got, []byte(want)) {
			t.Errorf("beside %s: %s", other, got)
		}
	}
}

func TestOurRuleIsPutRightIfSomeoneChangedIt(t *testing.T) {
	wanted := map[string]int{"a/": 7}
	sound := parsedRules(t, configOf()).with(wanted)
	for was, now := range map[string]string{"Enabled": "Disabled", ">7<": ">8<", ">a/<": ">b/<"} {
		doc := parsedRules(t, bytes.Replace(sound, []byte(was), []byte(now), 1))
		if doc.has(wanted) || !bytes.Equal(doc.with(wanted), sound) {
			t.Errorf("with %s: %s", now, doc.with(wanted))
		}
	}
}

func TestOtherRepliesAreNotTakenForNoRules(t *testing.T) {
	for _, text := range []string{"", "ok", "<html></html>", "<ListBucketResult/>", string(variedRules[:400])} {
		if _, err := parseRules([]byte(text)); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}

// Adding a rule and removing it again gives back the very same text.
func FuzzRules(f *testing.F) {
	f.Add(variedRules)
	f.Add([]byte("<LifecycleConfiguration/>"))
	f.Add(configOf("\n <!-- ours -->", ruleOf("x", "<Unknown a='1'><![CDATA[</Rule>]]></Unknown>"), "<Setting>1</Setting>\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		on, off := map[string]int{"fuzz/": 9}, map[string]int{"fuzz/": 0}
		doc, err := parseRules(text)
		if err != nil || !doc.has(off) {
			return
		}
		doc.reaching("app/")
		added := parsedRules(t, doc.with(on))
		if len(doc.rules) == 0 {
			text = nil
		}
		if !added.has(on) || added.has(off) || !bytes.Equal(added.with(off), text) {
			t.Errorf("added: %s\nremoved: %s", added.text, added.with(off))
		}
	})
}
