// Package settings changes single values in another program's settings file, and
// leaves every other byte as its user wrote it. It knows JSON, with or without
// comments, and TOML.
package settings

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/text/bom"
)

// An Edit is one value that is put into a file. Once it is applied, it holds
// enough to undo it.
type Edit struct {
	Key    []string `json:"key"`
	Value  any      `json:"value"`            // as encoding/json decodes it
	InList bool     `json:"inList,omitempty"` // the value is added to the list at Key

	Replaced any `json:"replaced,omitempty"` // the value that was there
	Existed  int `json:"existed"`            // how many parts of Key were there
}

// A format is one syntax. Its methods other than decode are given only text that
// decodes, and an edit that fits it.
type format interface {
	decode(text []byte) (map[string]any, error)
	apply(text []byte, e Edit) ([]byte, error)
	undo(text []byte, e Edit) ([]byte, error)
}

// A File is the text of a settings file.
type File struct {
	format format
	mark   []byte // a byte order mark, or nothing
	text   []byte
	values map[string]any
}

// Parse reads a file, which may be empty. Its name tells the format.
func Parse(name string, text []byte) (*File, error) {
	body := bom.Trim(text)
	f := &File{format: jsonFormat{}, mark: text[:len(text)-len(body)]}
	if filepath.Ext(name) == ".toml" {
		f.format = tomlFormat{}
	}
	return f, f.setText(body, nil)
}

func (f *File) setText(text []byte, err error) error {
	if err != nil {
		return err
	}
	values, err := f.format.decode(text)
	if err == nil {
		f.text, f.values = text, values
	}
	return err
}

// Bytes returns the file's text.
func (f *File) Bytes() []byte { return slices.Concat(f.mark, f.text) }

// IsBlank reports whether the file holds no value and no comment.
func (f *File) IsBlank() bool { return len(bytes.Trim(f.text, "{} \t\r\n")) == 0 }

// Get returns the value at a key, or nil.
func (f *File) Get(key ...string) any {
	if value, depth := walk(f.values, key); depth == len(key) {
		return value
	}
	return nil
}

// walk follows a key as far as it leads, and returns how far that is and the value there.
func walk(value any, key []string) (any, int) {
	for i, name := range key {
		table, _ := value.(map[string]any)
		next, ok := table[name]
		if !ok {
			return value, i
		}
		value = next
	}
	return value, len(key)
}

// Has reports whether an edit's value is in place.
func (f *File) Has(e Edit) bool {
	if list, ok := f.Get(e.Key...).([]any); e.InList {
		return ok && indexOf(list, e.Value) >= 0
	}
	return reflect.DeepEqual(f.Get(e.Key...), e.Value)
}

func indexOf(list []any, value any) int {
	return slices.IndexFunc(list, func(item any) bool { return reflect.DeepEqual(item, value) })
}

// Apply makes an edit, and completes it for [File.Undo].
func (f *File) Apply(e *Edit) error {
	found, depth := walk(f.values, e.Key)
	_, isTable := found.(map[string]any)
	_, isList := found.([]any)
	switch e.Existed = depth; {
	case depth < len(e.Key) && !isTable:
		return fmt.Errorf("%s is not an object", strings.Join(e.Key[:depth], "."))
	case depth == len(e.Key) && e.InList && !isList:
		return fmt.Errorf("%s is not a list", strings.Join(e.Key, "."))
	case depth == len(e.Key) && !e.InList:
		e.Replaced = found
	}
	return f.setText(f.format.apply(f.text, *e))
}

// Undo takes an edit's value out, if it is still there, along with the objects
// and lists that were made for it and are then empty.
func (f *File) Undo(e Edit) error {
	if len(e.Key) == 0 || !f.Has(e) {
		return nil
	}
	return f.setText(f.format.undo(f.text, e))
}

// newlineOf returns the line ending that a text uses.
func newlineOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
