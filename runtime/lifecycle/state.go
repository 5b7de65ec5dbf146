// Package lifecycle starts features in order and stops them in reverse, within a deadline.
package lifecycle

// State is where an app stands between its start and its exit.
type State string

// An app goes from Starting to Ready, between Ready and Degraded, and from any of them to Draining.
const (
	Starting State = "Starting" // the features are starting, and only probes are answered
	Ready    State = "Ready"    // serving
	Degraded State = "Degraded" // serving, with something that an operator should look at
	Draining State = "Draining" // stopping, and serving what still comes
)
