package modeltool

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A parameter is one field of a tool's arguments.
type parameter struct {
	name     string
	optional bool

	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
}

func parametersOf[Args any]() []parameter {
	var parameters []parameter
	for field := range reflect.TypeFor[Args]().Fields() {
		p := parameter{Type: "integer", Description: field.Tag.Get("about")}
		p.name, p.optional = strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
		switch field.Type.Kind() {
		case reflect.String:
			p.Type = "string"
		case reflect.Bool:
			p.Type = "boolean"
		}
		parameters = append(parameters, p)
	}
	return parameters
}

type objectSchema struct {
	Type                 string          `json:"type"`
	Description          string          `json:"description,omitempty"`
	Properties           json.RawMessage `json:"properties"` // raw, to keep their order
	Required             []string        `json:"required,omitempty"`
	AdditionalProperties *bool           `json:"additionalProperties,omitempty"`
}

// Schema returns the JSON Schema of a tool's arguments. It uses only the
// keywords that every provider takes outside strict mode: Gemini's parameters
// field refuses additionalProperties, for one.
func Schema[Args any]() json.RawMessage {
	schema := objectSchema{Type: "object"}
	var properties []string
	for _, p := range parametersOf[Args]() {
		properties = append(properties, string(encode(p.name))+":"+string(encode(p)))
		if !p.optional {
			schema.Required = append(schema.Required, p.name)
		}
	}
	schema.Properties = json.RawMessage("{" + strings.Join(properties, ",") + "}")
	return encode(schema)
}

// Strict returns a [Schema] in the form that the strict modes of Anthropic and
// OpenAI both take. Anything that is not an object's schema is returned as it is.
//
// OpenAI wants every property required, and suggests making the optional ones
// nullable. But Anthropic allows a whole request only 16 nullable properties and
// 24 optional ones, which these tools alone would use up. So here no property is
// either, and the model gives a zero value for one that it does not need.
func Strict(schema json.RawMessage) json.RawMessage {
	var object objectSchema
	var properties map[string]json.RawMessage
	if json.Unmarshal(schema, &object) != nil || json.Unmarshal(object.Properties, &properties) != nil {
		return schema
	}
	object.Description = `Give 0, false or "" for an argument that you do not need.`
	object.Required = slices.Sorted(maps.Keys(properties))
	object.AdditionalProperties = new(false)
	return encode(object)
}

func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v) // strings, booleans and valid JSON always encode
	return data
}
