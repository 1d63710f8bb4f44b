package contract

// Session is a conversation as the sidecar has stored it.
type Session struct {
	Session string `json:"session"`
	// Steps are in the order in which they happened. A step with which a job began
	// has that job's DecisionID, and only a user's has text.
	Steps []ConversationStep `json:"steps"`
}
