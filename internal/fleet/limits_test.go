package fleet

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func (s *sidecar) awaitProblem(hint string) {
	s.t.Helper()
	await(s.t, "the hint", func() error {
		if err := s.fleet.Err(); err == nil || !strings.Contains(err.Error(), hint) {
			return fmt.Errorf("the problem is %w", err)
		}
		return nil
	})
}

func TestAFullLogGetsAHintAndLosesNothing(t *testing.T) {
	a, b := pair(t)
	config := jetstream.StreamConfig{Name: "cadmas_log", Subjects: []string{"cadmas.fleet.log.*"}, MaxBytes: 2 << 10, Discard: jetstream.DiscardNew}
	_, err := a.fleet.js.CreateStream(t.Context(), config)
	must(t, err)
	a.join().teach(0, 30)
	a.awaitProblem("raise its limit")
	config.MaxBytes = -1
	_, err = a.fleet.js.UpdateStream(t.Context(), config)
	must(t, err)
	agree(t, "x", tally{30, 30}, a, b.join())
}

func TestAStreamsOwnLimitOnAMessageStopsNoSharing(t *testing.T) {
	a, b := pair(t)
	for _, name := range []string{"log", "decisions"} {
		_, err := a.fleet.openStream(t.Context(), name, jetstream.StreamConfig{MaxMsgSize: 4 << 10})
		must(t, err)
	}
	var candidates []string
	for range 300 {
		candidates = append(candidates, rand.Text())
	}
	a.decide(candidates...)
	small := a.decide("x")
	a.registerLarge(1)
	a.teach(0, 30)
	agree(t, "x", tally{30, 30}, a.join(), b.join())
	await(t, "the decision behind the large one", func() error { _, err := b.Decision(t.Context(), "", small); return err })
	_, err := b.Agent(t.Context(), "", "large0")
	must(t, err)
}

func TestACheckpointThatDoesNotFitLeavesTheLastOneWhole(t *testing.T) {
	a, _ := pair(t)
	ctx := t.Context()
	bucket, err := a.fleet.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: "cadmas_snapshots", MaxBytes: 700 << 10})
	must(t, err)
	o, err := a.fleet.openObjects(ctx)
	must(t, err)
	var stored []byte
	for i, kb := range []int{300, 300, 1000, 300} { // each of the small ones needs the space of an earlier one
		content := bytes.Repeat([]byte{byte(i)}, kb<<10)
		if _, err := o.put(ctx, "客服", nil, content); (err == nil) != (kb == 300) {
			t.Fatalf("upload %d gave %v", i, err)
		} else if err == nil {
			stored = content
		}
		// The client's own reader holds the object to the store's format.
		if got, err := bucket.GetBytes(ctx, "客服"); err != nil || !bytes.Equal(got, stored) {
			t.Fatalf("after upload %d the object has %d bytes: %v", i, len(got), err)
		}
	}
}
