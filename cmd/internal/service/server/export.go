package server

import (
	"archive/zip"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
)

func exportSession(c *call) error {
	ns, scope := c.request.PathValue("ns"), c.grant.Scope
	if ns != scope.Session() && !slices.Contains(scope.Ancestors(), ns) {
		return errcode.New(errcode.SpillForbidden, "a token may export only its own session and its ancestors; mint one for that session")
	}
	return c.export("session:"+ns, func(write pannier.ExportWriter) (pannier.ExportIndex, error) {
		return c.stores.ExportSession(c.ctx, ns, write)
	})
}

func exportTenant(c *call) error {
	if err := c.checkTenant(); err != nil {
		return err
	}
	return c.export("tenant:"+c.grant.Tenant, func(write pannier.ExportWriter) (pannier.ExportIndex, error) {
		return c.stores.ExportTenant(c.ctx, write)
	})
}

// export streams a zip archive, and logs who asked for it. The reply begins with the
// first file, so a store that cannot be listed still gives an error's status.
func (c *call) export(item string, run func(pannier.ExportWriter) (pannier.ExportIndex, error)) error {
	// An attachment is held whole while it is verified and sent.
	if err := c.reserve(downloadLane, c.attachments.Limits().MaxBytes); err != nil {
		return err
	}
	c.reply.Header().Set("Content-Type", "application/zip")
	c.reply.Header().Set("Content-Disposition", `attachment; filename="export.zip"`)
	archive := zip.NewWriter(c.reply)
	_, err := run(func(name string, _ int64, content io.Reader) error {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
		if strings.HasPrefix(name, "attachments/") {
			header.Method = zip.Store // most are compressed already
		}
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = io.Copy(file, content)
		}
		return err
	})
	// Damaged items are left out, and the archive's index names them.
	if _, isPartial := errors.AsType[*errcode.Partial](err); err == nil || isPartial {
		err = archive.Close()
	}
	c.audit("exported", item, err, slog.Int64("bytes", c.reply.Bytes()))
	return err
}
