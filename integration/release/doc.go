// Package release holds the tests of what the last release promised: a program that
// follows its user docs keeps working, or the changelog says why not. They take that
// release's examples and docs from git, and run them against this tree.
package release
