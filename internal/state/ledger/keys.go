package ledger

import "cadmas/internal/state/event"

// The keys of the synced store. A name holds no control character, so a zero
// byte ends it.
const (
	clockKey        = "clock"
	cursorKey       = "cursor" // how far the fleet's stream has been read
	namespacePrefix = "n/"     // + namespace: marks that it exists
)

// eventPrefix + position holds an event.
func eventPrefix(namespace string) string { return "e/" + namespace + "\x00" }

func eventKey(e event.Event) string { return eventPrefix(e.Namespace) + string(e.Position()) }

// exclusionPrefix + position holds a copy of a retraction, a deletion or an erasure, or a
// conflict that the event there lost, so that all can be read before the events that they take back.
func exclusionPrefix(namespace string) string { return "r/" + namespace + "\x00" }

// outcomeKey and decisionKey hold the positions of the events for an id, with
// spaces between.
func outcomeKey(namespace, id string) string  { return "o/" + namespace + "\x00" + id }
func decisionKey(namespace, id string) string { return "d/" + namespace + "\x00" + id }

// hindsightKey holds in the same way the later verdicts on an outcome.
func hindsightKey(namespace, id string) string { return "h/" + namespace + "\x00" + id }

// sessionKey holds in the same way the events of a conversation, and readingKey
// those that read one thing in it.
func sessionKey(namespace, session string) string { return "s/" + namespace + "\x00" + session }
func readingKey(namespace string, r *event.Reading) string {
	return sessionKey(namespace, r.Session) + "\x00" + r.Key
}

// headerKey holds the header of a namespace's checkpoint or snapshot.
func headerKey(namespace, kind string) string { return "i/" + namespace + "\x00" + kind }

// chunkPrefix + a saved state's id + a number holds a part of that state.
func chunkPrefix(namespace string) string { return "c/" + namespace + "\x00" }

// indexKeys returns the keys under which an event can be found.
func indexKeys(e event.Event) []string {
	if e.Reading != nil {
		return []string{readingKey(e.Namespace, e.Reading), sessionKey(e.Namespace, e.Session())}
	}
	if session := e.Session(); session != "" {
		return []string{sessionKey(e.Namespace, session)}
	}
	if e.Hindsight != nil {
		return []string{hindsightKey(e.Namespace, e.Hindsight.ID)}
	}
	if e.Outcome == nil {
		return nil
	}
	keys := []string{outcomeKey(e.Namespace, e.Outcome.ID)}
	for _, id := range e.Outcome.Decisions {
		keys = append(keys, decisionKey(e.Namespace, id))
	}
	return keys
}
