package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [--ns NS] DIR",
		Short: "Write a session's or a tenant's content as ordinary files",
		Long: `Write a session's attachments and spills, or all the tenant's, to a new or empty
folder: attachments/<id>.<extension>, spills/<session>/<id>.txt, and index.json,
which lists them. Every byte is verified, and nothing is renewed.

If something is damaged, the rest is still written, the index names it, and the
exit status is 1. After any other failure the folder is left empty.`,
		Example: `  pannier export --ns chat-1 chat-1
  pannier export --tenant org_2NdX9aB data-request`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.export(cmd.Context(), args[0]) },
	}
	a.addSessionFlag(cmd, "export only the session with this `id`")
	return cmd
}

func (a *app) export(ctx context.Context, dir string) (err error) {
	if err := a.open(ctx, pannier.Options{CacheBytes: -1}); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return cannotExport(err)
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return cannotExport(err)
	} else if len(entries) > 0 {
		return usagef("the folder %q is not empty; name a new one", dir)
	}
	bar := a.countProgress("exporting", -1)
	write := func(name string, _ int64, content io.Reader) error {
		defer bar.add(1)
		return writeExported(filepath.Join(dir, filepath.FromSlash(name)), content)
	}
	var index pannier.ExportIndex
	if a.ns == "" {
		index, err = a.stores.ExportTenant(ctx, write)
	} else {
		index, err = a.stores.ExportSession(ctx, namespaceOf(a.ns), write)
	}
	bar.finish()
	if _, finished := errors.AsType[*errcode.Partial](err); err != nil && !finished {
		return errors.Join(err, os.RemoveAll(filepath.Join(dir, "attachments")), os.RemoveAll(filepath.Join(dir, "spills")))
	}
	var bytes int64
	for _, f := range index.Files {
		bytes += f.Bytes
	}
	return cmp.Or(err, a.print(index, fmt.Sprintf("Exported %s (%d bytes) to %q, with index.json.", english.Plural(len(index.Files), "file", ""), bytes, dir)))
}

// writeExported writes a file whole, or leaves none.
func writeExported(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return cannotExport(err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return cannotExport(err)
	}
	_, err = io.Copy(f, content)
	if err = cmp.Or(err, f.Close()); err == nil {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return cannotExport(err)
	}
	if errcode.Of(err) == "" && !errors.Is(err, context.Canceled) { // the store's errors all have a code
		return cannotExport(err)
	}
	return fmt.Errorf("%w; %w", err, pannier.ErrFileDropped)
}

func cannotExport(cause error) error {
	return errcode.Wrap(ioFailed, cause, "the export cannot be written; check the folder's name, its rights and the disk's free space")
}
