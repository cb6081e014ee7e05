package saved

import "time"

// Token describes a credential that will expire, among the backend's settings that the engine copies into a plan.
type Token struct {
	Setting string `json:"setting"`
	// Expiry is zero for a session's token, which lasts for hours but does not say how many.
	Expiry time.Time `json:"expiry,omitzero"`
}
