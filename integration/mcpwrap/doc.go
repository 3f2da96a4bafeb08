// Package mcpwrap tests the built "pannier mcp" command as a wrapper, between
// clients and servers from the protocol's own projects. It holds only tests and
// benchmarks. They need "npm ci" in this folder, and Node 22 or later.
package mcpwrap
