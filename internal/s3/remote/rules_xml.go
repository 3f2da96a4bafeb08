package remote

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pannier/pannier/store"
)

const (
	rulesRoot = "LifecycleConfiguration"
	rulesTag  = `<` + rulesRoot + ` xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`
	noRules   = rulesTag + `</` + rulesRoot + `>`
)

// A ruleDocument is a lifecycle configuration that is edited by cutting and
// splicing its text, so that all else stays byte for byte.
type ruleDocument struct {
	text  []byte
	rules []xmlRule
	end   int64 // where the root's closing tag starts
}

func parseRules(text []byte) (ruleDocument, error) {
	doc := ruleDocument{text: text}
	d := xml.NewDecoder(bytes.NewReader(text))
	for inRoot := false; ; {
		at := d.InputOffset()
		token, err := d.Token()
		if err != nil {
			return doc, err
		}
		switch t := token.(type) {
		case xml.EndElement:
			if doc.end = at; len(doc.rules) == 0 {
				// The root may be a single tag, with no inside to add a rule to.
				doc.text, doc.end = []byte(noRules), int64(len(rulesTag))
			}
			return doc, nil
		case xml.StartElement:
			switch {
			case !inRoot && !strings.HasSuffix(t.Name.Local, rulesRoot): // some servers put Bucket or GetBucket first
				err = errors.New("the reply is not a lifecycle configuration")
			case !inRoot:
				inRoot = true
			case t.Name.Local == "Rule":
				err = d.Skip()
				r := xmlRule{from: at, to: d.InputOffset()}
				r.malformed = xml.Unmarshal(text[r.from:r.to], &r) != nil
				doc.rules = append(doc.rules, r)
			default:
				err = d.Skip()
			}
			if err != nil {
				return doc, err
			}
		}
	}
}

// reaching returns what the rules do to the store under a prefix.
func (doc ruleDocument) reaching(storePrefix string) []store.Rule {
	var rules []store.Rule
	for _, r := range doc.rules {
		prefix, inside := strings.CutPrefix(r.prefix(), storePrefix)
		// Pannier's objects have no tags.
		if r.byTag() || !inside && !strings.HasPrefix(storePrefix, prefix) {
			continue
		}
		if !inside {
			prefix = ""
		}
		for _, effect := range r.effects() {
			effect.Prefix, effect.Own = prefix, effect.Own && inside
			rules = append(rules, effect)
		}
	}
	return rules
}

// otherSchema reports whether the server keeps rules in a schema that is not
// S3's, so that it would not understand ours.
func (doc ruleDocument) otherSchema() bool {
	return slices.ContainsFunc(doc.rules, func(r xmlRule) bool { return r.Status == "" && !r.malformed })
}

// servesAnotherStore reports whether one of Pannier's rules lies outside the store under a prefix.
func (doc ruleDocument) servesAnotherStore(storePrefix string) bool {
	return slices.ContainsFunc(doc.rules, func(r xmlRule) bool { return r.own() && !strings.HasPrefix(r.prefix(), storePrefix+"v1/") })
}

// has reports whether each full prefix already has the rule that is wanted.
func (doc ruleDocument) has(days map[string]int) bool {
	for prefix, n := range days {
		if i := slices.IndexFunc(doc.rules, func(r xmlRule) bool { return r.ID == ruleID(prefix) }); i < 0 {
			if n != 0 {
				return false
			}
		} else if !doc.rules[i].is(prefix, n) {
			return false
		}
	}
	return true
}

// with returns the text in which each full prefix has the rule that is wanted,
// or nil if that leaves no rule at all.
func (doc ruleDocument) with(days map[string]int) []byte {
	replaced := make(map[string]bool, len(days))
	for prefix := range days {
		replaced[ruleID(prefix)] = true
	}
	var (
		out    bytes.Buffer
		copied int64
		count  int
	)
	form := "<Filter><Prefix>%s</Prefix></Filter>"
	for _, r := range doc.rules {
		if replaced[r.ID] {
			out.Write(doc.text[copied:r.from])
			copied = r.to
			continue
		}
		count++
		// AWS refuses a configuration that mixes the two forms.
		if r.Prefix != nil && r.Filter.Prefix == "" {
			form = "<Prefix>%s</Prefix>"
		}
	}
	out.Write(doc.text[copied:doc.end])
	for _, prefix := range slices.Sorted(maps.Keys(days)) {
		if days[prefix] == 0 {
			continue
		}
		count++
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(prefix)) // a Builder never fails
		fmt.Fprintf(&out, "<Rule><ID>%s</ID>"+form+"<Status>Enabled</Status><Expiration><Days>%d</Days></Expiration></Rule>",
			ruleID(prefix), escaped.String(), days[prefix])
	}
	if count == 0 {
		return nil
	}
	return append(out.Bytes(), doc.text[doc.end:]...)
}
