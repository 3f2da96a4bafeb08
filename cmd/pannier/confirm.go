package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"
)

// confirm says what a command is about to do, and asks whether to go on. With no
// terminal to ask on, it fails and points to --yes.
func (a *app) confirm(ctx context.Context, effect string) error {
	if !isTerminal(a.stdin) {
		return usagef("%s Nothing was changed, as there is no terminal to ask on; add --yes to go on.", effect)
	}
	fmt.Fprintf(a.stderr, "%s\nGo on? [y/N] ", effect)
	in, err := a.openInput(ctx, "-") // so that an interrupt ends the wait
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
