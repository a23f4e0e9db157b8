// Package confirm names the headers with which the daemon asks, and agentctl
// says, that a person at a terminal stands behind a request that loosens.
package confirm

const (
	// Needed, on an error, says why the request must be confirmed.
	Needed = "Agentgate-Confirmation-Needed"
	// Given, on a request, says that a person has typed their confirmation.
	Given = "Agentgate-Confirmed"
)
