package pannier

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"strings"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/ordered"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// An export opens the next few files while it writes one. These bound how many, and
// the attachments' bytes that they hold; a larger attachment is opened alone.
const (
	exportAheadFiles = 8
	exportAheadBytes = 16 << 20
)

// An ExportWriter stores one file of an export.
//
// The export gives it a relative path with slashes, and content of exactly size bytes
// that is valid only during the call. Calls never overlap. The writer must read the
// content to its end and return any error in doing so, since that is how damage shows.
// An error ends the export, unless it wraps [ErrFileDropped].
type ExportWriter func(name string, size int64, content io.Reader) error

// ErrFileDropped is for an [ExportWriter] to join to the error of reading content, once
// it has removed what it wrote of the file. The export then goes on past a spill that is
// damaged in the middle. A writer that cannot take bytes back does not use it.
var ErrFileDropped = errors.New("the file was left out")

// An ExportIndex describes an export, and is its last file, index.json.
type ExportIndex struct {
	Tenant  string         `json:"tenant"`
	Session string         `json:"session,omitempty"`
	Files   []ExportedFile `json:"files"`
	Damaged []string       `json:"damaged"` // the ids and locators of what has no sound copy
}

// An ExportedFile is one attachment or spill in an export.
type ExportedFile struct {
	Path      string    `json:"path"`
	Item      string    `json:"item"` // its id or locator
	MediaType string    `json:"mediaType"`
	Bytes     int64     `json:"bytes"`
	Saved     time.Time `json:"saved"` // when it was last written or renewed
}

// ExportSession passes all that a session holds to write as ordinary files:
// attachments/<id>.<extension>, spills/<session>/<id>.txt, and last index.json. It
// streams, verifies every byte, and renews nothing.
//
// What is erased or expires meanwhile is left out. So is what is damaged: the export
// is then finished, and the error is an [*errcode.Partial]. Any other error ends it,
// and it has no index.
func (p *Pannier) ExportSession(ctx context.Context, ns string, write ExportWriter) (ExportIndex, error) {
	scope, err := spill.NewScope(ns)
	if err != nil {
		return ExportIndex{}, err
	}
	attachments, err := p.attachments.ForSession(ns)
	if err != nil {
		return ExportIndex{}, err
	}
	spills, err := p.spills.List(ctx, scope)
	if err != nil {
		return ExportIndex{}, err
	}
	e := &export{attachments: attachments, spills: p.spills, write: write, index: ExportIndex{Session: ns}}
	return e.run(ctx, spills)
}

// ExportTenant is [Pannier.ExportSession] for all of the tenant's content.
func (p *Pannier) ExportTenant(ctx context.Context, write ExportWriter) (ExportIndex, error) {
	e := &export{attachments: p.attachments, spills: p.spills, write: write}
	spills, err := p.spills.ListAll(ctx)
	if errors.Is(err, errcode.SpillDigestMismatch) {
		// A session whose spills are all damaged cannot even be named.
		e.damaged.Failures = append(e.damaged.Failures, errcode.Failure{Item: layout.LocatorPrefix + "?", Err: err})
	} else if err != nil {
		return ExportIndex{}, err
	}
	return e.run(ctx, spills)
}

// An export is one call of ExportSession or ExportTenant.
type export struct {
	attachments *attachment.Store
	spills      *spill.Store
	write       ExportWriter

	index   ExportIndex
	damaged errcode.Partial
}

// An openedFile is ready to be written, unless it has an error.
type openedFile struct {
	ExportedFile
	content io.ReadCloser
	err     error
}

func (e *export) run(ctx context.Context, spills []spill.Entry) (ExportIndex, error) {
	e.index.Tenant, e.index.Files, e.index.Damaged = e.attachments.Tenant(), []ExportedFile{}, []string{}
	if err := e.writeContent(ctx, spills); err != nil {
		return e.index, err
	}
	for _, f := range e.damaged.Failures {
		e.index.Damaged = append(e.index.Damaged, f.Item)
	}
	text, err := json.MarshalIndent(e.index, "", "  ")
	if err == nil {
		err = e.write("index.json", int64(len(text))+1, bytes.NewReader(append(text, '\n')))
	}
	if err == nil && len(e.damaged.Failures) > 0 {
		err = &e.damaged
	}
	return e.index, err
}

func (e *export) writeContent(ctx context.Context, spills []spill.Entry) error {
	attachments, err := e.attachments.List(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(objects.WithoutRenewal(ctx))
	var opening ordered.Queue[openedFile]
	defer func() {
		for cancel(); opening.Len() > 0; {
			if f := opening.Next(); f.err == nil {
				f.content.Close()
			}
		}
	}()
	type file struct {
		size int64
		open func() openedFile
	}
	var files []file
	for _, entry := range attachments {
		files = append(files, file{entry.Bytes, func() openedFile { return e.openAttachment(ctx, entry) }})
	}
	for _, entry := range spills {
		// An open spill holds a connection, which must not lie idle behind a long text.
		// So a spill counts for about what it takes once it is decompressed.
		files = append(files, file{8 * entry.StoredBytes, func() openedFile { return e.openSpill(ctx, entry) }})
	}
	next, openBytes := 0, int64(0)
	for i, current := range files {
		for ; next == i || next < min(len(files), i+exportAheadFiles) && openBytes+files[next].size <= exportAheadBytes; next++ {
			opening.Go(files[next].open)
			openBytes += files[next].size
		}
		if err := e.writeFile(opening.Next()); err != nil {
			return err
		}
		openBytes -= current.size
	}
	return nil
}

// writeFile writes a file and adds it to the index, or passes over one that is gone or damaged.
func (e *export) writeFile(f openedFile) error {
	if f.err == nil {
		f.err = e.write(f.Path, f.Bytes, f.content)
		if f.content.Close(); f.err != nil && !errors.Is(f.err, ErrFileDropped) {
			return f.err
		}
	}
	failure := errcode.Failure{Item: f.Item, Err: f.err}
	switch code := errcode.Of(f.err); {
	case f.err == nil:
		e.index.Files = append(e.index.Files, f.ExportedFile)
	case failure.Gone():
	case code == errcode.AttachmentDigestMismatch || code == errcode.SpillDigestMismatch:
		e.damaged.Failures = append(e.damaged.Failures, failure)
	default:
		return f.err
	}
	return nil
}

func (e *export) openAttachment(ctx context.Context, entry attachment.Entry) openedFile {
	content, err := e.attachments.OpenID(ctx, entry.ID)
	ref := content.Ref()
	name := strings.TrimPrefix(string(entry.ID), layout.IDPrefix) + attachment.Extension(ref.MediaType)
	return openedFile{content: io.NopCloser(content.Reader()), err: err, ExportedFile: ExportedFile{
		Path: path.Join("attachments", name), Item: string(entry.ID), MediaType: ref.MediaType, Bytes: ref.Bytes, Saved: entry.Saved,
	}}
}

func (e *export) openSpill(ctx context.Context, entry spill.Entry) openedFile {
	name := strings.TrimPrefix(string(entry.Locator), layout.LocatorPrefix) + ".txt"
	f := openedFile{ExportedFile: ExportedFile{Path: path.Join("spills", name), Item: string(entry.Locator), MediaType: "text/plain", Saved: entry.Saved}}
	var owner spill.Scope
	if owner, f.err = spill.NewScope(entry.Locator.Namespace()); f.err == nil {
		f.content, f.Bytes, f.err = e.spills.ReadRange(ctx, owner, entry.Locator, store.Range{})
	}
	return f
}
