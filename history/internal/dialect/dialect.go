// Package dialect knows how model APIs and agent frameworks write a conversation
// in JSON. It finds the messages, media, tool results and thinking in a document,
// and says how to rewrite each. It reads and stores nothing.
//
// A dialect is one file with one function, listed in [walker.recognise]. The
// function is offered every object, and reports whether the object is its own.
// A provider's file also holds its [API]. A format that differs only in where
// it keeps results needs just a row in [resultShapes].
package dialect

import (
	"slices"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

type (
	value = jsonindex.Value
	edit  = jsonindex.Edit
)

// A Role says who wrote a part of a history.
type Role uint8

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
	// Turn numbers the first request that held the value. It rises where a reply
	// of the model begins, so a turn is one reply and all that answers it.
	Turn int

	// Result is the tool's result that holds the value, if one does.
	Result *Result

	Role Role

	// Unsent marks what a framework logs and does not send to the model.
	Unsent bool

	// Own marks what the provider wrote, which must go back as it came.
	Own bool

	inMessage bool // the value is inside a message, or inside a request's settings
	noGuess   bool // the value may be a call's arguments, so only known blocks are media
}

// A Spelling is how a block wants its bytes written.
type Spelling uint8

// The spellings.
const (
	Base64 Spelling = iota
	DataURL
	Either
)

// A Kind is what a block can hold.
type Kind uint8

// The kinds.
const (
	Anything Kind = iota
	Images
	Files // anything but an image
)

// A Slot is a position in a request where an image or a file stands.
type Slot struct {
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

	// text is the kind of text block that can stand in the block's place or beside
	// it. Where none can, it is nil, and substitute writes the note in another way.
	text       *textBlock
	substitute func(quoted string) []edit

	// TextFile returns the edits that make the block hold a text file, given as
	// a JSON string. It is nil unless the block takes text files that way.
	TextFile func(quoted string) []edit

	// Mend holds the edits that the block needs if it is sent, whatever its
	// bytes are, and Mended says what they do.
	Mend   []edit
	Mended string

	detail value // the object that takes OpenAI's "detail", if there is one

	// Guessed marks media in an unknown format, which was recognised by its bytes.
	Guessed bool
}

// Note returns the edits that put text, given as a JSON string, in the media's
// place. It returns none if nothing else can stand there.
func (s *Slot) Note(quoted string) []jsonindex.Edit {
	switch {
	case s.TakesText():
		return []edit{s.Block.Replace(s.text.write(quoted, s.Block)...)}
	case s.substitute != nil:
		return s.substitute(quoted)
	}
	return nil
}

// TakesText reports whether a block of text can stand in the media's place.
func (s *Slot) TakesText() bool { return s.text != nil }

// TakesCaption reports whether a text can stand beside the media.
func (s *Slot) TakesCaption() bool { return s.TakesText() && s.Block.Parent().IsArray() }

// Caption returns the edit that puts text, given as a JSON string, after the media.
func (s *Slot) Caption(quoted string) jsonindex.Edit {
	return s.Block.Append(",", s.text.opening, quoted, "}")
}

// A Result is what one call of a tool returned.
type Result struct {
	Context
	Call
	CallID string
	Pieces Passage

	// Number counts the history's results that hold anything, from 1.
	Number int

	Failed bool
	// Cited marks a result whose blocks the model's citations may point into.
	Cited bool
}

// A Call is what is known of the call that a result answers.
type Call struct {
	Tool string
	// ForProgram says that the model's code reads the result, and the model does not.
	ForProgram bool
	// ShowsScreen says that the model gives coordinates in the result's images.
	ShowsScreen bool
}

// A Block is a message, or a part of one.
type Block struct {
	Turn  int // as in [Context]
	Value value
}

// Found is what a walk finds. Its lists of blocks leave out what the model does not
// see, because it is not sent or comes before the last compaction.
type Found struct {
	Messages  []Block
	Slots     []*Slot
	Results   []*Result
	Thinking  []Block
	Citations []Block // each points at a document by its number in the request
	Blanks    []Block // texts that hold nothing
	Unsent    []value

	Turns int
	// Compaction is the offset of the last compaction. The model sees nothing before it.
	Compaction int
}

// IsPast reports whether a value comes before the last compaction.
func (f *Found) IsPast(v jsonindex.Value) bool { return v.End() <= f.Compaction }

// MaxMedia is the number of slots that a walk may find. It stops at one more.
const MaxMedia = 100_000

// Calls holds the calls whose results have yet to be seen, by id.
type Calls map[string]Call

// Find walks documents that make up one history, or the next part of one. It
// keeps calls up to date.
func Find(documents []jsonindex.Value, calls Calls) *Found {
	w := walker{calls: calls, converse: newConverseState()}
	for _, document := range documents {
		w.walk(document, Context{})
	}
	for _, r := range w.Results {
		delete(calls, r.CallID)
	}
	for _, blocks := range []*[]Block{&w.Messages, &w.Thinking, &w.Citations, &w.Blanks} {
		*blocks = slices.DeleteFunc(*blocks, func(b Block) bool { return w.IsPast(b.Value) })
	}
	w.Turns = w.turn + 1
	return &w.Found
}
