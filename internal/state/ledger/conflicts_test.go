package ledger

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// play appends one event for each word, all about one decision. A word is an
// outcome's id, whose first letter gives its kind, or "-id" to retract it.
func (r *rig) play(script string) {
	times := map[string]int64{}
	for word := range strings.FieldsSeq(script) {
		r.now = r.now.Add(step)
		e := scored(word, "a", 1)
		e.Outcome.Decisions = []string{"d"}
		switch word[0] {
		case '-':
			e = event.Event{Retraction: &event.Retraction{IDs: []string{word[1:]}, Since: times[word[1:]]}}
		case 'h':
			e.Outcome.Source = contract.FromHuman
		case 'j':
			e.Outcome.Source = contract.FromJudge
		case 'i':
			e.Outcome.Interim, e.Outcome.Learned = true, false
		}
		times[word] = r.add(e).Time
		r.must(r.refold(r.t.Context(), r.namespace("n")))
		r.must(r.saveSnapshot(r.t.Context(), r.namespace("n"), r.now.UnixNano()+1))
	}
}

func TestAJobCountsOnce(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"a higher source replaces a lower one", "j p h", "(j) (p) h"},
		{"a lower source that comes later changes nothing", "h j", "h (j)"},
		{"of one source the first counts", "p1 p2", "p1"},
		{"retracting the higher lets the next count", "j p h -h", "(j) p -h"},
		{"a correction follows a retraction", "p1 -p1 p2", "-p1 p2"},
		{"a duplicate does not outlive a retraction", "j p1 p2 -p1", "j -p1"},
		{"a duplicate does not block a correction", "p1 p2 -p1 p3", "-p1 p3"},
		{"interim reports conflict only by id", "i1 i2 i1 p i3", "i1 i2 p i3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, store.Memory())
			r.play(c.script)
			entries, err := r.ByDecision("n", "d")
			r.must(err)
			var got []string
			for _, e := range entries {
				switch id := e.Outcome.ID; {
				case e.Retracted:
					got = append(got, "-"+id)
				case e.Replaced:
					got = append(got, "("+id+")")
				default:
					got = append(got, id)
				}
			}
			if !slices.Equal(got, strings.Fields(c.want)) {
				t.Errorf("got %v, want %s", got, c.want)
			}
			// The checkpoint passes the events one by one.
			r.now = r.now.Add(horizon - 8*step)
			for i := range 10 {
				if n := r.beliefs()["cadmas a"].Observations; n != 1 {
					t.Fatalf("at step %d the job counts %d times", i, n)
				}
				r.now = r.now.Add(step)
				r.must(r.advanceCheckpoint(t.Context(), r.namespace("n")))
				r.restart(fold.Rules{Local: true})
			}
		})
	}
}

func TestAResultThatWaitedForItsJudgeDoesNotEscapeAnOperator(t *testing.T) {
	for name, command := range map[string]event.Event{
		"retraction": {Retraction: &event.Retraction{Agent: "a", Until: never}},
		"reset":      {Reset: &event.Reset{Agent: "a"}},
	} {
		r := newRig(t, store.Memory())
		held := scored("held", "a", 1)
		held.Time, held.Outcome.Held = r.now.UnixNano(), r.now.UnixNano()
		r.now = r.now.Add(time.Minute)
		r.add(command)
		r.add(held)
		r.add(scored("after", "a", 1))
		r.must(r.maintain(t.Context(), r.namespace("n")))
		if n := r.beliefs()["cadmas a"].Observations; n != 1 {
			t.Errorf("after a %s, %d outcomes count, want 1", name, n)
		}
	}
}
