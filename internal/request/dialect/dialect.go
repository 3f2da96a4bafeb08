// Package dialect knows how model APIs and agent frameworks write media and tool
// results in JSON. It finds them in a document, and says how to rewrite each.
// Of Pannier's packages it may import only jsonindex.
//
// A dialect is one file with one function, listed in [walker.recognise]. The
// function is offered every object, and reports whether the object is its own.
package dialect

import "github.com/pannier/pannier/internal/base/jsonindex"

type (
	value = jsonindex.Value
	edit  = jsonindex.Edit
)

// A Role says who wrote a part of a history.
type Role int

// The roles.
const (
	Unknown Role = iota
	User
	Assistant
	System
	Tool
)

// A Context is what the enclosing objects say about a value.
type Context struct {
	Role Role
	// Turn rises at each of the model's messages and tool calls. So the results
	// of parallel calls, and what the user adds to them, have one number.
	Turn int
	// Unsent marks what a framework logs and does not send to the model.
	Unsent bool
	// Failed marks a tool's result that is flagged as an error.
	Failed bool
}

// A Spelling is how a place wants its bytes written.
type Spelling int

// The spellings.
const (
	Base64 Spelling = iota
	DataURL
	Either
)

// A Kind is what a place can hold.
type Kind int

// The kinds.
const (
	Anything Kind = iota
	Images
	Files // anything but an image
)

// Media is a place where an image or a file stands.
type Media struct {
	Context
	Block value // the whole content block; every edit below falls inside it, or at its end
	Holds Kind

	// Data is a string of base64, a data URL, a reference or a web address. It
	// is anything else if the provider keeps the file.
	Data     value
	Spelling Spelling

	Declared string // the media type beside the data, if there is one
	Name     string

	// Label returns the edits that make the fields beside the data true of a
	// media type. It is nil if the block has no such fields.
	Label func(mediaType string) []edit

	// Note returns the edits that put text, given as a JSON string, in the
	// media's place. It may be nil if the media is Unsent.
	Note func(quoted string) []edit

	// TextFile returns the edits that make the block hold a text file, given as
	// a JSON string. It is nil unless the block takes text files that way.
	TextFile func(quoted string) []edit

	// Mend holds the edits that the block needs if it is sent, whatever its
	// bytes are, and Mended says what they do.
	Mend   []edit
	Mended string

	// Detail is the object that takes OpenAI's "detail", if there is one.
	Detail value
}

// An Output is all or part of what a tool returned.
type Output struct {
	// Value is a string, or JSON that the model is shown as text.
	Value value

	// AsText returns the edits that put text, given as a JSON string, in place
	// of JSON. It is nil for a string, and for JSON that must keep its shape.
	AsText func(quoted string) []edit
}

// Found is what a walk finds, in the order of the text.
type Found struct {
	Media   []Media
	Outputs []Output
}

// MaxMedia is the number of media that a walk may find. It stops at one more.
const MaxMedia = 100_000

// Find walks documents that make up one history. Of tools' outputs, it returns
// only those written in more than longerThan bytes.
func Find(documents []jsonindex.Value, longerThan int) Found {
	w := walker{longerThan: longerThan, converse: newConverseState()}
	for _, document := range documents {
		if isRequest(document) {
			w.converse = newConverseState()
		}
		w.walk(document, Context{})
	}
	return w.Found
}
