package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/charset"
)

// An input is a file or stdin, whose reads end when the command is interrupted.
type input struct {
	io.Reader
	size  int64 // -1 if it is not known
	close func()
}

// addCharsetFlag adds --charset, whose value goes to [input.convert].
func addCharsetFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "charset", "", "convert text from this `charset`, such as utf-16 or shift_jis, to UTF-8 before it is stored")
}

// convert makes the input yield UTF-8, unless the name of the charset is empty.
func (in *input) convert(from string) (err error) {
	if from != "" {
		in.size = -1
		in.Reader, err = charset.NewReader(in.Reader, from)
	}
	return err
}

// openInput opens a file, or stdin for "-". Its errors do not repeat the name.
func (a *app) openInput(ctx context.Context, name string) (input, error) {
	in := input{Reader: a.stdin, size: -1, close: func() {}}
	if name != "-" {
		f, err := os.Open(name)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return in, pathErr.Err
		}
		in.Reader, in.close = f, func() { f.Close() }
		switch info, err := f.Stat(); {
		case err == nil && info.IsDir():
			f.Close()
			return in, errors.New("it is a folder")
		case err == nil && info.Mode().IsRegular() && info.Size() > 0: // files in /proc claim to be empty
			in.size = info.Size()
			return in, nil
		}
	}

	// A read from a pipe or terminal can block for ever, and cannot be cancelled.
	src, closeSrc := in.Reader, in.close
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, src)
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	in.Reader, in.close = r, func() {
		stop()
		r.Close()
		closeSrc()
	}
	return in, nil
}
