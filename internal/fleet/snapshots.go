package fleet

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"sort"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// beforeKey holds, in a snapshot's metadata, the time before which it has
	// every event, in Unix nanoseconds.
	beforeKey = "before"

	listPatience     = 10 * time.Second
	transferPatience = 10 * time.Minute
)

// snapshots are the fleet's checkpoints: one object for each namespace. Any
// sidecar that has caught up can move them on, and then purge from the stream
// what they hold. The others adopt them, and so does one with an empty disk.
type snapshots struct {
	*Fleet
	ctx    context.Context
	bucket jetstream.ObjectStore
	// complete takes the servers' time up to which the stream has been read.
	complete chan time.Time
}

func (f *Fleet) openSnapshots(s *session) (*snapshots, error) {
	name := f.Prefix + "_snapshots"
	bucket, err := ensure(jetstream.ErrBucketNotFound,
		func() (jetstream.ObjectStore, error) { return f.js.ObjectStore(s.ctx, name) },
		func(replicas int) (jetstream.ObjectStore, error) {
			return f.js.CreateObjectStore(s.ctx, jetstream.ObjectStoreConfig{
				Bucket: name, Description: "What each namespace learned before the retention", Replicas: replicas, Compression: true,
			})
		})
	if err != nil {
		return nil, fmt.Errorf("open the object store %s: %w", name, err)
	}
	return &snapshots{Fleet: f, ctx: s.ctx, bucket: bucket, complete: make(chan time.Time, 1)}, nil
}

func (s *snapshots) wake(complete time.Time) {
	select {
	case s.complete <- complete:
	default:
	}
}

// run outlives its failures, since events flow without it.
func (s *snapshots) run() error {
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case complete := <-s.complete:
			if err := s.keep(complete); err == nil {
				s.status.mend(snapshotsPart)
			} else if s.ctx.Err() == nil && s.status.fail(snapshotsPart, explain(err)) {
				s.Log.Warn("could not keep the fleet's snapshots, and will try again", "error", err)
			}
		}
	}
}

func (s *snapshots) keep(complete time.Time) error {
	shared, err := s.adopt(false)
	if err != nil {
		return err
	}
	// Sidecars that race here arrive at the same time, and so at the same snapshots.
	step := s.member.Step()
	before := complete.Add(-s.member.Horizon() - 2*step).Truncate(step)
	due, err := s.member.HasBefore(before)
	if err != nil || !due && len(s.ahead(shared)) == 0 {
		return err
	}
	// The stream's own deduplication picks one of them, which spares the rest the work.
	claim := sha256.Sum256(fmt.Append(nil, before.UnixNano(), s.ahead(shared)))
	if ack, err := s.js.Publish(s.ctx, s.subject(claimsSubject), nil, jetstream.WithMsgID(fmt.Sprintf("%x", claim))); err != nil || ack.Duplicate {
		return err
	}
	if err := s.member.Advance(s.ctx, before); err != nil {
		return err
	}
	if err := s.offer(shared); err != nil {
		return err
	}
	// An event can have outdated a fold while it ran.
	if left, err := s.member.HasBefore(before); left || err != nil {
		return err
	}
	return s.purge(before.Add(-step))
}

// ahead returns the sidecar's checkpoints that are later than the fleet's.
func (s *snapshots) ahead(shared map[string]int64) map[string]int64 {
	own := s.member.Checkpoints()
	maps.DeleteFunc(own, func(name string, before int64) bool { return before <= shared[name] })
	return own
}

// offer makes those the fleet's snapshots, and tells the other sidecars.
func (s *snapshots) offer(shared map[string]int64) error {
	ahead := s.ahead(shared)
	if len(ahead) == 0 {
		return nil
	}
	for name := range ahead {
		if err := s.put(name); err != nil {
			return fmt.Errorf("store the snapshot of namespace %q: %w", name, err)
		}
	}
	_, err := s.js.Publish(s.ctx, s.subject(snapshotsSubject), nil)
	return err
}

// adopt takes over the snapshots that are later than the sidecar's checkpoints,
// or all. It returns the time of each namespace's snapshot.
func (s *snapshots) adopt(all bool) (map[string]int64, error) {
	objects, err := s.list()
	if err != nil {
		return nil, fmt.Errorf("list the snapshots: %w", err)
	}
	shared, own := map[string]int64{}, s.member.Checkpoints()
	for _, o := range objects {
		if shared[o.Name] = timeOf(o); shared[o.Name] == 0 || shared[o.Name] <= own[o.Name] && !all {
			continue
		}
		if all && own[o.Name] != 0 && own[o.Name] != shared[o.Name] {
			s.Log.Warn("the fleet's snapshot replaces what this sidecar had imported, or learned alone before the retention", "namespace", o.Name)
		}
		if shared[o.Name], err = s.get(o.Name); err != nil {
			return nil, fmt.Errorf("take over the snapshot of namespace %q: %w", o.Name, err)
		}
	}
	return shared, nil
}

func timeOf(o *jetstream.ObjectInfo) int64 {
	before, _ := strconv.ParseInt(o.Metadata[beforeKey], 10, 64) // 0 for an object that is no snapshot
	return before
}

func (s *snapshots) list() ([]*jetstream.ObjectInfo, error) {
	ctx, cancel := context.WithTimeout(s.ctx, listPatience)
	defer cancel()
	// A list costs the servers a consumer, and a young fleet has nothing to list.
	if status, err := s.bucket.Status(ctx); err != nil || status.Size() == 0 {
		return nil, err
	}
	objects, err := s.bucket.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	return objects, err
}

func (s *snapshots) get(name string) (before int64, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, transferPatience)
	defer cancel()
	object, err := s.bucket.Get(ctx, name)
	if err != nil {
		return 0, err
	}
	defer object.Close()
	info, err := object.Info()
	if err != nil {
		return 0, err
	}
	return timeOf(info), s.member.Adopt(ctx, name, timeOf(info), object)
}

func (s *snapshots) put(name string) error {
	content, before, err := s.member.Checkpoint(name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.ctx, transferPatience)
	defer cancel()
	meta := jetstream.ObjectMeta{Name: name, Metadata: map[string]string{beforeKey: strconv.FormatInt(before, 10)}}
	_, err = s.bucket.Put(ctx, meta, bytes.NewReader(content))
	return err
}

// purge drops the messages that the stream took before a time.
func (s *snapshots) purge(before time.Time) error {
	stream, err := s.openLog(s.ctx)
	if err != nil {
		return err
	}
	state := stream.CachedInfo().State
	old := sort.Search(int(state.LastSeq-state.FirstSeq), func(n int) bool {
		m, failure := stream.GetMsg(s.ctx, state.FirstSeq+uint64(n))
		err = cmp.Or(err, failure)
		return err != nil || !m.Time.Before(before)
	})
	if old == 0 || err != nil {
		return err
	}
	return stream.Purge(s.ctx, jetstream.WithPurgeSequence(state.FirstSeq+uint64(old)))
}
