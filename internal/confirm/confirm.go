// Package confirm names the headers with which the daemon asks, and agentctl
// says, that a person at a terminal stands behind a request that loosens.
package confirm

const (
	// Needed is set on a refusal. It says why the request must be confirmed.
	Needed = "Agentgate-Confirmation-Needed"
	// Given is set on a request. It says that a person has typed their confirmation.
	Given = "Agentgate-Confirmed"
)
