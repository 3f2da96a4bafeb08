// Package agents holds the tests that run real coding agents, set up by
// "pannier init", against a scripted model. Each agent is a copy from this
// folder's package.json, and runs in a network namespace of its own, with an empty
// environment, a new home folder and a dummy key.
package agents
