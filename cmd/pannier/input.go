package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/errcode"
)

// An input is a file or stdin. Its reads end when the command is interrupted, and
// their errors have a code.
type input struct {
	reader io.Reader
	size   int64 // -1 if it is not known
	close  func()

	name string
	code errcode.Code
}

func addCharsetFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "charset", "", "convert text from this `charset`, such as utf-16 or shift_jis, to UTF-8 before it is stored")
}

// openInput opens the file that is the first argument, or stdin for "-" or none. The
// text is converted from a charset, unless that is empty. A failure to read gets the code.
func (a *app) openInput(ctx context.Context, args []string, fromCharset string, code errcode.Code) (in *input, err error) {
	in = &input{reader: a.stdin, size: -1, close: func() {}, name: "-", code: code}
	if len(args) > 0 && args[0] != "-" {
		in.name = args[0]
		f, err := os.Open(in.name)
		if err != nil {
			return nil, in.failure(err)
		}
		in.reader, in.close = f, func() { f.Close() }
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 { // files in /proc claim to be empty
			in.size = info.Size()
		}
	}
	if in.size < 0 {
		in.endWith(ctx)
	}
	if fromCharset != "" {
		in.size = -1
		if in.reader, err = charset.NewReader(in.reader, fromCharset); err != nil {
			in.close()
		}
	}
	return in, err
}

// endWith makes reads end with ctx. A read from a pipe or a terminal can block for
// ever and cannot be cancelled, so it is left to a goroutine.
func (in *input) endWith(ctx context.Context) {
	source, closeSource := in.reader, in.close
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	in.reader, in.close = r, func() {
		stop()
		r.Close()
		closeSource()
	}
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && errcode.Of(err) == "" {
		err = in.failure(err)
	}
	return n, err
}

func (in *input) failure(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // which does not repeat the name
	}
	return errcode.Wrap(in.code, err, "%q cannot be read", in.name)
}

// confirm says what a command is about to do, and asks whether to go on. With no
// terminal to ask on, it fails and points to --yes.
func (a *app) confirm(ctx context.Context, effect string) error {
	if !isTerminal(a.stdin) {
		return usagef("%s Nothing was changed, as there is no terminal to ask on; add --yes to go on.", effect)
	}
	fmt.Fprintf(a.stderr, "%s\nGo on? [y/N] ", effect)
	in, err := a.openInput(ctx, nil, "", ioFailed) // so that an interrupt ends the wait
	if err != nil {
		return err
	}
	defer in.close()
	answer, _ := bufio.NewReader(in).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		fmt.Fprintln(a.stderr, "Nothing was changed.")
		return exitError{status: exitFailure}
	}
	return nil
}
