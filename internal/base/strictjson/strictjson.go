// Package strictjson decodes JSON that must mean one thing to every reader, words
// decoding errors for users, and encodes without needless escapes. It imports only
// the standard library.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/base/lazy"
)

// Unmarshal is [json.Unmarshal] into a struct whose fields all have json tags.
// It also refuses invalid UTF-8, and a field that is unknown, repeated or
// wrongly cased at any depth. A null field counts as absent, and null is
// refused elsewhere. Types that decode themselves judge their own values.
//
// Its own errors are clauses for users, and quote no value.
func Unmarshal[T any](data []byte, v *T) error {
	if !utf8.Valid(data) {
		return errors.New("it is not valid UTF-8")
	}
	if !json.Valid(data) {
		return errors.New("it is not one whole JSON value")
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := check(d, reflect.TypeFor[T](), "it", false); err != nil {
		return err
	}
	err := json.Unmarshal(data, v)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errors.New(Explain(err))
	}
	return err
}

// check reads one value and compares its shape with t, so it recurses no deeper
// than t does. Errors call the value subject. If it is optional, it may be null.
func check(d *json.Decoder, t reflect.Type, subject string, optional bool) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return d.Decode(new(json.RawMessage))
	}
	token, err := d.Token()
	if err != nil || token == nil && optional {
		return err
	}
	_, nested := token.(json.Delim)
	switch {
	case t.Kind() == reflect.Struct && token == json.Delim('{'):
		err = checkFields(d, t, subject)
	case t.Kind() == reflect.Slice && token == json.Delim('['):
		for item := "an item of " + subject; err == nil && d.More(); {
			err = check(d, t.Elem(), item, false)
		}
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Slice, nested, token == nil:
		return fmt.Errorf("%s must be %s", subject, describe(t))
	default:
		return nil
	}
	if err == nil {
		_, err = d.Token()
	}
	return err
}

// plainName matches the field names that are safe to repeat in an error.
var plainName = lazy.Regexp(`^\w{1,40}$`)

func checkFields(d *json.Decoder, t reflect.Type, subject string) error {
	fields := slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Anonymous })
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i], _, _ = strings.Cut(f.Tag.Get("json"), ",")
	}
	seen := make([]bool, len(fields))
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		i := slices.Index(names, name)
		switch {
		case i < 0 && plainName().MatchString(name):
			return fmt.Errorf("%s has the field %q, and may have only %s", subject, name, strings.Join(names, ", "))
		case i < 0:
			return fmt.Errorf("%s has an unknown field, and may have only %s", subject, strings.Join(names, ", "))
		case seen[i]:
			return fmt.Errorf("%s has the field %q twice", subject, name)
		}
		seen[i] = true
		if err := check(d, fields[i].Type, `"`+name+`"`, true); err != nil {
			return err
		}
	}
	return nil
}
