// Package faults has only tests. They run several processes against one store
// while its network, server or disk fails and the processes are killed, and
// then check that nothing acknowledged was lost. They need Linux and minio.
//
// Under -short the fleets are left out. Otherwise each makes a few hundred calls.
// PANNIER_FAULT_OPS sets the number of calls that must succeed in each run, and
// PANNIER_FAULT_SEED picks other calls and faults:
//
//	PANNIER_FAULT_OPS=10000 go test -v -timeout 1h ./integration/faults
//
// PANNIER_FAULT_BITS sets how many bits of a listing and of an error's body are
// flipped, one at a time; 99999 tries them all, in about ten minutes.
//
// A seed fixes each process's choices and the order of faults, but not how the
// processes interleave.
package faults
