package fleet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"sort"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"cadmas/internal/state/ledger"
)

// These keys hold, in an object's metadata, the times of a [ledger.Checkpoint].
const (
	beforeKey   = "before"
	sinceKey    = "since"
	revisionKey = "revision"
)

// checkpoints looks after the fleet's checkpoints, one object for each
// namespace. Any sidecar that has caught up can advance them, and then purge from
// the stream what they hold. The others adopt them, and so does one with an empty disk.
type checkpoints struct {
	link
	// complete takes the servers' time up to which the stream has been read.
	complete chan time.Time
	// claimed is the last claim that this sidecar won, so that it can try again.
	claimed string
}

// sharedCheckpoints are the fleet's checkpoints, by namespace.
type sharedCheckpoints map[string]*jetstream.ObjectInfo

// before adds the revision, as [ledger.Replica.Checkpoints] does. It returns 0 for
// a namespace that has none.
func (s sharedCheckpoints) before(name string) int64 {
	if s[name] == nil {
		return 0
	}
	return timeOf(s[name], beforeKey) + timeOf(s[name], revisionKey)
}

func timeOf(o *jetstream.ObjectInfo, key string) int64 {
	t, _ := strconv.ParseInt(o.Metadata[key], 10, 64) // 0 if it is missing
	return t
}

// run outlives its failures, since events flow without it.
func (c *checkpoints) run() error {
	var complete time.Time
	var retry <-chan time.Time
	for {
		select {
		case <-c.ctx.Done():
			return nil
		case complete = <-c.complete:
		case <-retry:
		}
		err := c.maintain(complete)
		c.report(c.ctx, checkpointsPart, err, "could not keep the fleet's checkpoints up to date, and will try again")
		if retry = nil; err != nil {
			retry = time.After(checkInterval)
		}
	}
}

func (c *checkpoints) maintain(complete time.Time) error {
	shared, err := c.list()
	if err != nil {
		return err
	}
	if err := c.adopt(shared); err != nil {
		return err
	}
	// Sidecars that race here arrive at the same times, and so at the same checkpoints.
	before, purgeBefore := c.member.Cutoffs(complete)
	due, err := c.member.HasBefore(before)
	if err != nil {
		return err
	}
	if !due && len(c.ahead(shared)) == 0 {
		return c.purge(purgeBefore)
	}
	claim := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, before.UnixNano(), c.ahead(shared))))
	if won, err := c.claim(c.ctx, claimsSubject, claim, &c.claimed); !won {
		return err
	}
	if err := c.member.Advance(c.ctx, before); err != nil {
		return err
	}
	if err := c.offer(shared); err != nil {
		return err
	}
	// An event can have outdated a fold while it ran.
	if left, err := c.member.HasBefore(before); left || err != nil {
		return err
	}
	return c.purge(purgeBefore)
}

func (c *checkpoints) list() (sharedCheckpoints, error) {
	all, err := c.objects.list(c.ctx)
	if err != nil {
		return nil, fmt.Errorf("list the checkpoints: %w", err)
	}
	shared := sharedCheckpoints{}
	for _, o := range all {
		if timeOf(o, beforeKey) != 0 {
			shared[o.Name] = o
		}
	}
	return shared, nil
}

// ahead returns the times of the sidecar's checkpoints that are later than the fleet's.
func (c *checkpoints) ahead(shared sharedCheckpoints) map[string]int64 {
	own := c.member.Checkpoints()
	maps.DeleteFunc(own, func(name string, before int64) bool { return before <= shared.before(name) })
	return own
}

// offer makes those the fleet's checkpoints, and tells the other sidecars.
func (c *checkpoints) offer(shared sharedCheckpoints) error {
	for name := range c.ahead(shared) {
		own, err := c.member.Checkpoint(name)
		if err == nil {
			times := map[string]string{beforeKey: strconv.FormatInt(own.Before, 10), sinceKey: strconv.FormatInt(own.Since, 10), revisionKey: strconv.FormatInt(own.Revision, 10)}
			_, err = c.objects.put(c.ctx, name, times, own.Content)
		}
		if err != nil {
			return fmt.Errorf("share the checkpoint of namespace %q: %w", name, err)
		}
	}
	_, err := c.js.Publish(c.ctx, c.subject(checkpointsSubject), nil)
	return err
}

// adopt takes over the fleet's checkpoints that are later than the sidecar's.
func (c *checkpoints) adopt(shared sharedCheckpoints) error {
	own := c.member.Checkpoints()
	for name, o := range shared {
		if shared.before(name) <= own[name] {
			continue
		}
		content, err := c.objects.get(c.ctx, o)
		if err == nil {
			err = c.member.Adopt(c.ctx, name, ledger.Checkpoint{Content: content, Before: timeOf(o, beforeKey), Since: timeOf(o, sinceKey), Revision: timeOf(o, revisionKey)})
		}
		if err != nil {
			return fmt.Errorf("load the checkpoint of namespace %q: %w", name, err)
		}
	}
	return nil
}

// purge drops the messages that the stream took before a time.
func (c *checkpoints) purge(before time.Time) error {
	err := c.openLog()
	if err != nil {
		return err
	}
	state := c.stream.CachedInfo().State
	if state.Msgs == 0 || !state.FirstTime.Before(before) {
		return nil
	}
	old := sort.Search(int(state.LastSeq-state.FirstSeq), func(n int) bool {
		m, failure := c.stream.GetMsg(c.ctx, state.FirstSeq+uint64(n), jetstream.WithGetMsgSubject(c.subject("log.*"))) // or the next, past a gap
		err = cmp.Or(err, failure)
		return err != nil || !m.Time.Before(before)
	})
	if old == 0 || err != nil {
		return err
	}
	// A purge leaves the bytes in a block that has later messages. Where there are
	// many to purge, that block itself is soon purged.
	end := state.FirstSeq + uint64(old)
	for seq := state.FirstSeq; seq < end && old <= fewMessages; seq++ {
		_ = removeMessage(c.ctx, c.stream, seq, true) // the purge takes it in any case
	}
	if err := c.stream.Purge(c.ctx, jetstream.WithPurgeSequence(end)); err != nil {
		return err
	}
	return c.objects.deleteLarge(c.ctx, before.Add(-largeTimeout)) // an object is stored before its message
}
