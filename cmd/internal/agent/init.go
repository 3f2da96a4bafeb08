package agent

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pannier/pannier/cmd/internal/agent/settings"
)

// receiptName is the file, beside an agent's settings, that lists what Init has
// put there. It is how a removal tells Pannier's values from the user's own.
const receiptName = "pannier-init.json"

// signature is in every file that is wholly Pannier's. No other is overwritten or deleted.
const signature = `Written by "pannier init".`

// Options say what [Agent.Init] does.
type Options struct {
	Project string // the project's folder, or "" for the user's own configuration
	Remove  bool

	Store       string   // the store's URL, or its folder
	StoreFolder string   // "" for a bucket
	StoreFlags  []string // the flags that lead a command to the store
}

// A Change is a file that Init writes, or a value that it puts in a file.
type Change struct {
	File    string         `json:"file"` // absolute, or within the agent's folder
	Edit    *settings.Edit `json:"edit,omitempty"`
	NewFile bool           `json:"newFile,omitempty"`
}

// An Outcome is what Init has found to do. Nothing is written before [Outcome.Commit].
type Outcome struct {
	Changes []string // a line for each; none if all is as it should be
	Notes   []string // what is left to the user

	files *fileSet
}

// Commit writes the changes.
func (o Outcome) Commit() error { return o.files.commit() }

// Init works out how to set the agent up, or to undo that.
func (a Agent) Init(o Options) (Outcome, error) {
	p, err := a.newPlan(o)
	if err != nil {
		return Outcome{}, err
	}
	// The plan starts from the user's own settings, without what an earlier run added.
	earlier := p.readReceipt()
	undone := p.undo(earlier)
	if !o.Remove {
		a.plan(p)
	}
	if p.files.err != nil {
		return Outcome{}, p.files.err
	}
	if !o.Remove && slices.EqualFunc(undone, p.changes, sameValue) && !p.files.ownFilesDiffer() {
		return Outcome{Notes: p.notes, files: new(fileSet)}, nil
	}
	var receipt []byte
	if len(p.changes) > 0 {
		receipt, _ = json.MarshalIndent(p.changes, "", "  ") // it holds only what JSON can
	}
	p.files.open(p.path(receiptName)).replace(receipt)
	return Outcome{Changes: p.describe(undone), Notes: p.notes, files: p.files}, p.files.err
}

func sameValue(a, b Change) bool {
	if a.Edit == nil || b.Edit == nil {
		return a.File == b.File && a.Edit == b.Edit
	}
	return a.File == b.File && slices.Equal(a.Edit.Key, b.Edit.Key) && reflect.DeepEqual(a.Edit.Value, b.Edit.Value)
}

// A plan collects the changes to one agent's configuration, in memory. Its methods
// take the names of files within the agent's folder.
type plan struct {
	Options
	agent Agent

	userFolder string
	folder     string // the user's or the project's
	// scripts is the folder for programs that the agent will start. It is never in
	// the project, which may be moved, and which sandboxed commands can write to.
	scripts string

	files   *fileSet
	changes []Change
	notes   []string
}

func (a Agent) newPlan(o Options) (*plan, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	p := &plan{Options: o, agent: a, files: new(fileSet)}
	if p.userFolder, err = filepath.Abs(a.userFolder(home)); err != nil {
		return nil, err
	}
	p.folder, p.scripts = p.userFolder, filepath.Join(p.userFolder, "pannier")
	if o.Project != "" {
		p.folder = filepath.Join(o.Project, a.projectFolder)
		p.scripts += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(o.Project)))
	}
	if o.Project != "" && p.folder == p.userFolder {
		return nil, fmt.Errorf("%s is the user's own configuration, not a project's; leave out --project", p.folder)
	}
	p.files.roots = []string{p.folder, p.userFolder}
	return p, nil
}

func (p *plan) path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(p.folder, file)
}

// isScript reports whether a value names one of Pannier's scripts, or their folder.
func (p *plan) isScript(value any) bool {
	path, _ := value.(string)
	return strings.HasPrefix(path, filepath.Join(p.userFolder, "pannier"))
}

// get returns a value from a settings file, or nil.
func (p *plan) get(file string, key ...string) any {
	return p.files.open(p.path(file)).settings().Get(key...)
}

// inherited returns the value that a project inherits from a file of the user's.
func (p *plan) inherited(file string, key ...string) any {
	if p.Project == "" {
		return nil
	}
	return p.get(filepath.Join(p.userFolder, file), key...)
}

// set gives a key a value.
func (p *plan) set(file string, value any, key ...string) {
	p.apply(file, settings.Edit{Key: key, Value: value})
}

// add adds a value to the list at a key.
func (p *plan) add(file string, value any, key ...string) {
	p.apply(file, settings.Edit{Key: key, Value: value, InList: true})
}

// extend is add for a list that in a project hides the user's list. A new one
// starts with the user's items.
func (p *plan) extend(file string, value any, key ...string) {
	if items, ok := p.inherited(file, key...).([]any); ok && p.get(file, key...) == nil {
		for _, item := range items {
			p.add(file, item, key...)
		}
	}
	p.add(file, value, key...)
}

func (p *plan) apply(file string, e settings.Edit) {
	f := p.files.open(p.path(file))
	if s := f.settings(); !s.Has(e) {
		isNew := f.text == nil
		f.fail(s.Apply(&e))
		f.replace(s.Bytes())
		p.changes = append(p.changes, Change{file, &e, isNew})
	}
}

// write makes a file that is wholly Pannier's. Its text must hold the signature.
func (p *plan) write(file, text string) {
	f := p.files.open(p.path(file))
	if f.text != nil && !f.isOwn() {
		f.fail(errors.New("it is not one of Pannier's; move it away"))
	}
	f.replace([]byte(text))
	p.changes = append(p.changes, Change{File: file})
}

// script writes a shell script, and returns its path.
func (p *plan) script(name, lines string) string {
	path := filepath.Join(p.scripts, name)
	p.write(path, "#!/bin/sh\n# "+signature+"\n"+lines)
	return path
}

// note tells the user of something that is left to do, or does not work.
func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *plan) readReceipt() (changes []Change) {
	if f := p.files.open(p.path(receiptName)); f.text != nil {
		f.fail(json.Unmarshal(f.text, &changes))
	}
	// A project may have come from elsewhere, and its receipt with it. Outside the
	// folder, it can name only whole files that were written for this very project.
	return slices.DeleteFunc(changes, func(c Change) bool {
		return !filepath.IsLocal(c.File) && (c.Edit != nil || !strings.Contains(c.File, filepath.Base(p.scripts)))
	})
}

// undo takes changes back, and returns those that were still in place.
func (p *plan) undo(changes []Change) (undone []Change) {
	for _, c := range slices.Backward(changes) {
		switch f := p.files.open(p.path(c.File)); {
		case c.Edit == nil && f.isOwn():
			f.replace(nil)
		case c.Edit != nil && f.settings().Has(*c.Edit):
			s := f.settings()
			f.fail(s.Undo(*c.Edit))
			if f.replace(s.Bytes()); c.NewFile && s.IsBlank() {
				f.replace(nil)
			}
		default:
			continue
		}
		undone = append(undone, c)
	}
	slices.Reverse(undone)
	return undone
}

// describe says how the plan differs from the changes that were in place.
func (p *plan) describe(undone []Change) (lines []string) {
	for _, c := range undone {
		if !slices.ContainsFunc(p.changes, func(d Change) bool { return sameValue(c, d) }) {
			lines = append(lines, p.line(c, "delete the file", "remove"))
		}
	}
	for _, c := range p.changes {
		if c.Edit == nil && p.files.open(p.path(c.File)).changed() || !slices.ContainsFunc(undone, func(d Change) bool { return sameValue(c, d) }) {
			lines = append(lines, p.line(c, "write the file", "add"))
		}
	}
	return lines
}

func (p *plan) line(c Change, forFile, forValue string) string {
	if c.Edit == nil {
		return p.path(c.File) + ": " + forFile
	}
	return fmt.Sprintf("%s: %s %s: %s", p.path(c.File), forValue, strings.Join(c.Edit.Key, "."), quoteJSON(c.Edit.Value))
}

// quoteJSON returns a value as one line of JSON, which for a string is also valid TOML and JavaScript.
func quoteJSON(value any) string {
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // it holds only what JSON can
	return strings.TrimSpace(text.String())
}
