package modeltool

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/strictjson"
)

// Decode reads the arguments of the named tool, or fails with the given code
// and a message that lists them.
//
// A value of the wrong JSON type is taken as it was meant: "651" or 651.0 for an
// integer, "true" for a boolean, 404 for a string, and null for nothing. Clients
// make such values out of what the model wrote, so the model could not mend them.
func Decode[Args any](tool string, code errcode.Code, arguments json.RawMessage) (Args, error) {
	var args Args
	parameters := parametersOf[Args]()
	err := decode(arguments, parameters, &args)
	if err == nil {
		return args, nil
	}
	var names []string
	for _, p := range parameters {
		names = append(names, p.name)
	}
	return args, errcode.New(code, "the arguments cannot be used: %s; %s takes %s",
		strictjson.Explain(err), tool, strings.Join(names, ", "))
}

func decode[Args any](arguments json.RawMessage, parameters []parameter, args *Args) error {
	var values map[string]json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(arguments)).Decode(&values); err != nil && err != io.EOF {
		return err
	}
	for _, p := range parameters {
		if value := values[p.name]; value != nil && string(value) != "null" {
			values[p.name] = encode(p.convert(value))
		}
	}
	exact := json.NewDecoder(bytes.NewReader(encode(values)))
	exact.DisallowUnknownFields()
	return exact.Decode(args)
}

// convert returns a value in the parameter's type, or unchanged if it has no
// clear meaning in that type.
func (p parameter) convert(value json.RawMessage) any {
	var text string
	if json.Unmarshal(value, &text) != nil {
		// Compacting keeps the order of keys and every character, as a pattern needs.
		var compact bytes.Buffer
		_ = json.Compact(&compact, value) // it is valid JSON
		text = compact.String()
	}
	if p.Type == "string" {
		// Some clients parse whatever looks like JSON, such as the pattern [404].
		return text
	}
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return nil
	}
	if b, err := strconv.ParseBool(text); err == nil && p.Type == "boolean" {
		return b
	}
	// A float64 holds every integer below 2^53 exactly.
	if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f)
	}
	return value
}
