// Package integration tests Pannier against real servers, which it starts on
// loopback: MinIO, in a container if DOCKER_HOST is set and as a process
// otherwise, SeaweedFS and Garage. A test whose server is not installed is
// skipped, or fails if CI is set. scripts/test installs them. Under -short the
// only server is a MinIO process.
package integration
