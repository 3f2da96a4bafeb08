package agent

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pannier/pannier/cmd/internal/agent/settings"
	"github.com/pannier/pannier/cmd/internal/agent/unattended"
)

// A plan collects the changes to one agent's configuration, in memory. Its methods
// take the names of files within the agent's folder.
type plan struct {
	name    string // the agent's
	store   unattended.Store
	project string // the project's folder, or "" for the user's own configuration

	userFolder string
	folder     string // the user's or the project's
	// scripts is the folder for programs that the agent will start. It is never in
	// the project, which may be moved, and which sandboxed commands can write to.
	scripts string

	files   fileSet
	changes []change
	outcome Outcome
}

func newPlan(name string, o Options) (*plan, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("init needs a POSIX shell; on Windows, run it and the agent under WSL")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	p := &plan{name: name, store: o.Store, outcome: Outcome{Changes: []string{}, Notes: []string{}}}
	if p.userFolder, err = filepath.Abs(agents[name].userFolder(home)); err != nil {
		return nil, err
	}
	p.folder, p.scripts = p.userFolder, filepath.Join(p.userFolder, "pannier")
	if o.Project {
		if p.project, err = os.Getwd(); err != nil {
			return nil, err
		}
		if p.folder = filepath.Join(p.project, agents[name].projectFolder); p.folder == p.userFolder {
			return nil, fmt.Errorf("%s is the user's own configuration, not a project's; leave out --project", p.folder)
		}
		p.scripts += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(p.project)))
	}
	p.files.roots = []string{p.folder, p.userFolder}
	return p, nil
}

func (p *plan) open(name string) *file { return p.files.open(p.path(name)) }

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
	return p.open(file).settings().Get(key...)
}

// inherited returns the value that a project inherits from a file of the user's.
func (p *plan) inherited(file string, key ...string) any {
	if p.project == "" {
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

// extend is [plan.add] for a list that the agent does not merge: a project's list replaces
// the user's. So a new list in a project starts with the user's items.
func (p *plan) extend(file string, value any, key ...string) {
	if items, ok := p.inherited(file, key...).([]any); ok && p.get(file, key...) == nil {
		for _, item := range items {
			p.add(file, item, key...)
		}
	}
	p.add(file, value, key...)
}

func (p *plan) apply(file string, e settings.Edit) {
	f := p.open(file)
	if s := f.settings(); !s.Has(e) {
		isNew := f.text == nil
		f.fail(s.Apply(&e))
		f.text = s.Bytes()
		p.changes = append(p.changes, change{file, &e, isNew})
	}
}

// write makes a file that is wholly Pannier's. Its text must hold the signature.
func (p *plan) write(file, text string) {
	f := p.open(file)
	if f.text != nil && !f.isOwn() {
		f.fail(errors.New("it is not one of Pannier's; move it away"))
	}
	f.text = []byte(text)
	p.changes = append(p.changes, change{File: file})
}

// script writes a shell script, and returns its path.
func (p *plan) script(name, lines string) string {
	path := filepath.Join(p.scripts, name)
	p.write(path, "#!/bin/sh\n# "+signature+"\n"+lines)
	return path
}

// note tells the user of something that is left to do, or does not work.
func (p *plan) note(format string, args ...any) {
	p.outcome.Notes = append(p.outcome.Notes, fmt.Sprintf(format, args...))
}

func (p *plan) readReceipt() (changes []change) {
	if f := p.open(receiptName); f.text != nil {
		f.fail(json.Unmarshal(f.text, &changes))
	}
	// A project may have come from elsewhere, and its receipt with it. Outside the
	// folder, it can name only whole files that were written for this very project.
	return slices.DeleteFunc(changes, func(c change) bool {
		return !filepath.IsLocal(c.File) && (c.Edit != nil || !strings.Contains(c.File, filepath.Base(p.scripts)))
	})
}

// undo takes changes back, and returns those that were still in place.
func (p *plan) undo(changes []change) (undone []change) {
	for _, c := range slices.Backward(changes) {
		switch f := p.open(c.File); {
		case c.Edit == nil && f.isOwn():
			f.text = nil
		case c.Edit != nil && f.settings().Has(*c.Edit):
			s := f.settings()
			f.fail(s.Undo(*c.Edit))
			if f.text = s.Bytes(); c.NewFile && s.IsBlank() {
				f.text = nil
			}
		default:
			continue
		}
		undone = append(undone, c)
	}
	slices.Reverse(undone)
	return undone
}

// describe tells the user how the plan differs from the changes that were in place.
func (p *plan) describe(undone []change) {
	say := func(c change, forFile, forValue string) {
		if c.Edit != nil {
			forFile = fmt.Sprintf("%s %s: %s", forValue, strings.Join(c.Edit.Key, "."), quoteJSON(c.Edit.Value))
		}
		p.outcome.Changes = append(p.outcome.Changes, p.path(c.File)+": "+forFile)
	}
	for _, c := range undone {
		if !slices.ContainsFunc(p.changes, c.equal) {
			say(c, "delete the file", "remove")
		}
	}
	for _, c := range p.changes {
		if c.Edit == nil && p.open(c.File).changed() || !slices.ContainsFunc(undone, c.equal) {
			say(c, "write the file", "add")
		}
	}
}

// quoteJSON returns a value as one line of JSON, which for a string is also valid TOML and JavaScript.
func quoteJSON(value any) string {
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // it holds only what JSON can
	return strings.TrimSpace(text.String())
}
