package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/pannier/pannier/cmd/internal/agent/settings"
	"github.com/pannier/pannier/cmd/internal/agent/unattended"
	"github.com/pannier/pannier/cmd/internal/runner"
	"github.com/pannier/pannier/lifecycle"
)

// receiptName is the file, beside an agent's settings, that lists what Init has
// put there. It is how a removal tells Pannier's values from the user's own.
const receiptName = "pannier-init.json"

// signature is in every file that is wholly Pannier's. No other is overwritten or deleted.
const signature = `Written by "pannier init".`

// newStorePolicy is the policy that Init gives a new folder store.
var newStorePolicy = lifecycle.Policy{AttachmentDays: 30, SpillDays: 7}

// Options say what [Init] does.
type Options struct {
	Store   unattended.Store
	Project bool // set up the current folder, and not the user's own configuration
	Remove  bool
	DryRun  bool
}

// An Outcome is what Init has done, or in a dry run would do.
type Outcome struct {
	Changes []string `json:"changes"` // a line for each; none if all was as it should be
	Notes   []string `json:"notes"`   // what is left to the user
}

// A change is a file that Init writes, or a value that it puts in a file.
type change struct {
	File    string         `json:"file"` // absolute, or within the agent's folder
	Edit    *settings.Edit `json:"edit,omitempty"`
	NewFile bool           `json:"newFile,omitempty"`
}

// equal reports whether two changes write the same file, or put the same value in it.
func (c change) equal(d change) bool {
	if c.Edit == nil || d.Edit == nil {
		return c.File == d.File && c.Edit == d.Edit
	}
	return c.File == d.File && slices.Equal(c.Edit.Key, d.Edit.Key) && reflect.DeepEqual(c.Edit.Value, d.Edit.Value)
}

// Init sets an agent up, or undoes that. It changes nothing if it cannot read all the agent's files.
func Init(ctx context.Context, name string, o Options) (Outcome, error) {
	p, err := newPlan(name, o)
	if err != nil {
		return Outcome{}, err
	}
	// The plan starts from the user's own settings, without what an earlier run added.
	undone := p.undo(p.readReceipt())
	if !o.Remove {
		agents[name].plan(p)
	}
	upToDate := !o.Remove && slices.EqualFunc(undone, p.changes, change.equal) && !p.files.ownFilesDiffer()
	var receipt []byte
	if len(p.changes) > 0 {
		receipt, _ = json.MarshalIndent(p.changes, "", "  ") // it holds only what JSON can
	}
	p.open(receiptName).text = receipt
	p.describe(undone)
	if err = p.files.err; err == nil && !o.Remove {
		err = p.prepareStore(ctx, o.DryRun)
		if _, err := exec.LookPath("pannier"); err != nil {
			p.note("pannier is not on your PATH. Nothing is automatic until the agent finds it there.")
		}
	}
	if err == nil && !o.DryRun && !upToDate {
		err = p.files.commit()
	}
	return p.outcome, err
}

// prepareStore creates a folder store, which a sandboxed command could not, and
// gives it a policy if it is empty. It never makes stored content due for deletion.
// Of a bucket it checks only the URL, so that no malformed one gets into the settings.
func (p *plan) prepareStore(ctx context.Context, dryRun bool) error {
	folder := p.store.Folder()
	if folder == "" {
		_, err := p.store.Open(ctx)
		return err
	}
	isNew := holdsNoFile(folder)
	if isNew {
		p.outcome.Changes = append(p.outcome.Changes, fmt.Sprintf(
			"%s: a new store, which deletes output after %d days without use, and attachments after %d (see 'pannier retention')",
			folder, newStorePolicy.SpillDays, newStorePolicy.AttachmentDays))
		if dryRun {
			return nil
		}
	}
	backend, _ := p.store.Open(ctx) // its first use then fails with the same error
	m, err := lifecycle.New(backend, lifecycle.Options{})
	if err != nil {
		return err
	}
	if isNew {
		_, err = m.SetPolicy(ctx, newStorePolicy, lifecycle.SetOptions{})
	} else if _, err = m.Policy(ctx); errors.Is(err, lifecycle.ErrNoPolicy) {
		p.note("%s is in use and has no policy, so it only grows. To give it one: pannier retention set --days 30 --spill-days 7 --store %s",
			folder, runner.ShellWords(folder))
		return nil
	}
	return err
}

// holdsNoFile reports whether a folder is missing, or has only empty folders in it,
// as "pannier doctor" leaves it.
func holdsNoFile(folder string) bool {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() || !holdsNoFile(filepath.Join(folder, e.Name())) })
}
