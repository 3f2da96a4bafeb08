// Package rollout holds only tests. They build the earlier releases from the
// repository's history, and run them beside this tree on one MinIO bucket, as during
// an upgrade of a fleet.
package rollout
