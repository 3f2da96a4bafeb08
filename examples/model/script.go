package main

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A move is the model's reply: a call of a tool, or else text.
type move struct {
	id        string
	tool      string
	arguments object
	text      string
}

var (
	locator   = regexp.MustCompile(`spill://[\w.-]+/[0-9a-f]{64}`)
	errorLine = regexp.MustCompile(`(?m)^(?:\d+:)?(.*\berror:.*)$`)
)

// nextMove follows a fixed script, and skips any tool that the host does not offer.
//
// For the user's first message it calls screenshot, and then build. It takes
// another screenshot for a message that says "Look again". For every message, if
// the build's result holds a locator, it calls grep_spill for "error:".
// Then it says which images it can see, and the line that it found.
func (c *conversation) nextMove() move {
	m := move{id: rand.Text()[:12], arguments: object{}}
	shot, build, search := c.lastCall("screenshot"), c.lastCall("build"), c.lastCall("grep_spill")
	spilled := locator.FindString(build.result)
	offered := func(name string) bool { return slices.Contains(c.tools, tool{name}) }
	switch {
	case offered("screenshot") && (!shot.answered || shot.question < c.questions && strings.Contains(c.lastQuestion, "Look again")):
		m.tool = "screenshot"
	case offered("build") && !build.answered:
		m.tool = "build"
	case offered("grep_spill") && spilled != "" && (!search.answered || search.question < c.questions):
		m.tool, m.arguments = "grep_spill", object{"locator": spilled, "pattern": "error:"}
	case search.answered:
		m.text = c.answer(search.result)
	default:
		m.text = c.answer(build.result)
	}
	return m
}

// lastCall returns the newest call of a tool, or the zero call if there is none.
func (c *conversation) lastCall(tool string) call {
	for _, call := range slices.Backward(c.calls) {
		if call.tool == tool {
			return *call
		}
	}
	return call{}
}

func (c *conversation) answer(output string) string {
	sizes := make([]string, len(c.images))
	for i, size := range c.images {
		sizes[i] = fmt.Sprintf("%dx%d", size.X, size.Y)
	}
	finding := "I found no error."
	if found := errorLine.FindStringSubmatch(output); found != nil {
		finding = "The build failed with: " + strings.TrimSpace(found[1])
	}
	return fmt.Sprintf("I see %d images (%s). %s", len(sizes), strings.Join(sizes, ", "), finding)
}
