// Package simulation holds only tests. They run the real attachment, spill and
// lifecycle code through months of faults on a fake clock. They check that
// content stays readable while it is promised or in use, that erasing a session
// takes nothing from another, that renewal does not bring back what was erased, and
// that an unused store empties by each tenant's age.
//
// A run is fixed by its seed. PANNIER_SIM_RUNS sets the number of runs of each
// variant, and PANNIER_SIM_SEED repeats one run and prints its history.
package simulation
