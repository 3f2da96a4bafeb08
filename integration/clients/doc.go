// Package clients tests the Python and TypeScript clients, and the example hosts
// that use them, against two replicas over MinIO and the stand-in model. It has
// only tests, and none runs under -short. A test whose interpreter is not
// installed is skipped, or fails if CI is set.
package clients
