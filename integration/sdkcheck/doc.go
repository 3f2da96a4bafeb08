// Package sdkcheck tests the JSON of packages message and history against the
// vendors' own Go SDKs. It is a module of its own, so that those SDKs stay out of
// Pannier's dependencies. It has only tests, which talk to servers on loopback.
package sdkcheck
