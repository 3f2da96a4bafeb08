//go:build !linux

package jq

// limitMappedMemory does nothing here, where only the watchdog limits memory.
func limitMappedMemory(int64) {}
