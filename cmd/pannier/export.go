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
	var ns string
	cmd := &cobra.Command{
		Use:   "export [--ns NS] DIR",
		Short: "Write a session's or a tenant's content as ordinary files",
		Long: `Write a session's attachments and spills, or all the tenant's, to a new or empty
folder: attachments/<id>.<extension>, spills/<session>/<id>.txt, and index.json,
which lists them. Every byte is verified, and nothing is renewed.

If something is damaged, the rest is still written, the index names it, and the
exit status is 1. After any other failure the folder is left empty.`,
		Example: `  pannier export --ns chat-1 chat-1
  pannier export --tenant "$(pannier tenant org_2NdX9aB)" data-request`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := a.open(cmd.Context(), pannier.Options{CacheBytes: -1})
			if err != nil {
				return err
			}
			index, err := a.export(cmd.Context(), p, ns, args[0])
			if _, finished := errors.AsType[*errcode.Partial](err); err != nil && !finished {
				return err
			}
			return cmp.Or(err, a.printExported(index, args[0]))
		},
	}
	addSessionFlag(cmd, &ns, "export only the session with this `id`")
	return cmd
}

func (a *app) export(ctx context.Context, p *pannier.Pannier, ns, dir string) (index pannier.ExportIndex, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return index, cannotExport(err)
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return index, cannotExport(err)
	} else if len(entries) > 0 {
		return index, usagef("the folder %q is not empty; name a new one", dir)
	}
	bar := a.countProgress("exporting", a.filesToExport(ctx, p, ns))
	defer bar.finish()
	write := func(name string, _ int64, content io.Reader) error {
		defer bar.add(1)
		return writeExported(filepath.Join(dir, filepath.FromSlash(name)), content)
	}
	if ns == "" {
		index, err = p.ExportTenant(ctx, write)
	} else {
		index, err = p.ExportSession(ctx, ns, write)
	}
	if _, finished := errors.AsType[*errcode.Partial](err); err != nil && !finished {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, "attachments")), os.RemoveAll(filepath.Join(dir, "spills")))
	}
	return index, err
}

// filesToExport returns the total for the progress bar, or -1 if no bar is shown. A
// listing that fails here fails again in the export, which reports it.
func (a *app) filesToExport(ctx context.Context, p *pannier.Pannier, ns string) int64 {
	if !isTerminal(a.stderr) {
		return -1
	}
	attachments, _ := listAttachments(ctx, p, ns)
	spills, _ := listSpills(ctx, p, ns)
	return int64(len(attachments) + len(spills) + 1)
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
	if removeErr := os.Remove(path); removeErr != nil || errcode.Of(err) == "" && !errors.Is(err, context.Canceled) {
		return cannotExport(cmp.Or(removeErr, err))
	}
	return fmt.Errorf("%w; %w", err, pannier.ErrFileDropped)
}

func cannotExport(cause error) error {
	return errcode.Wrap(errcode.StoreMisconfigured, cause, "the export cannot be written; check the folder's name, its rights and the disk's free space")
}

func (a *app) printExported(index pannier.ExportIndex, dir string) error {
	if a.json {
		return printJSON(a.stdout, index)
	}
	var bytes int64
	for _, f := range index.Files {
		bytes += f.Bytes
	}
	_, err := fmt.Fprintf(a.stdout, "Exported %s (%d bytes) to %q, with index.json.\n", english.Plural(len(index.Files), "file", ""), bytes, dir)
	return err
}
