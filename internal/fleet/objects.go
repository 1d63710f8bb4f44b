package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const chunkBytes = 128 << 10

var errIncomplete = errors.New("the object store does not hold all of it")

// objects is the fleet's object store. It reads and writes the store's stream
// itself. The client's own reads need permission for flow control, and go on
// waiting after their connection is lost or their context is cancelled. Its
// writes replace an object before they know that the new chunks were stored.
type objects struct {
	name       string
	js         jetstream.JetStream
	bucket     jetstream.ObjectStore
	stream     jetstream.Stream
	chunkBytes int
}

func (f *Fleet) openObjects(ctx context.Context) (_ *objects, err error) {
	o := &objects{name: f.Prefix + "_snapshots", js: f.js}
	o.bucket, err = ensure(jetstream.ErrBucketNotFound,
		func() (jetstream.ObjectStore, error) { return f.js.ObjectStore(ctx, o.name) },
		func(replicas int) (jetstream.ObjectStore, error) {
			return f.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{
				Bucket: o.name, Description: "What each namespace learned before the retention", Replicas: replicas, Compression: true,
			})
		})
	if err == nil {
		o.stream, err = f.js.Stream(ctx, "OBJ_"+o.name)
	}
	if err != nil {
		return nil, fmt.Errorf("open the object store %s: %w", o.name, err)
	}
	o.chunkBytes = min(chunkBytes, f.batchBytes(o.stream))
	return o, nil
}

func (o *objects) list(ctx context.Context) (all []*jetstream.ObjectInfo, err error) {
	// A list costs the servers a consumer, and a young fleet has nothing to list.
	if status, err := o.bucket.Status(ctx); err != nil || status.Size() == 0 {
		return nil, err
	}
	err = readAll(ctx, o.stream, "$O."+o.name+".M.>", func(d delivery) error {
		info := &jetstream.ObjectInfo{}
		err := json.Unmarshal(d.Data(), info)
		if info.ModTime = d.at.Time; !info.Deleted {
			all = append(all, info)
		}
		return err
	})
	return all, err
}

func (o *objects) get(ctx context.Context, info *jetstream.ObjectInfo) (content []byte, err error) {
	digest := sha256.New()
	err = readAll(ctx, o.stream, o.chunksSubject(info), func(d delivery) error {
		content = append(content, d.Data()...)
		_, err := digest.Write(d.Data())
		return err
	})
	if err == nil && jetstream.GetObjectDigestValue(digest) != info.Digest {
		err = errIncomplete
	}
	return content, err
}

// put replaces an object, or else leaves it as it was.
func (o *objects) put(ctx context.Context, name string, metadata map[string]string, content []byte) (*jetstream.ObjectInfo, error) {
	old, err := o.bucket.GetInfo(ctx, name)
	if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, err
	}
	meta := jetstream.ObjectMeta{Name: name, Metadata: metadata, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(o.chunkBytes)}}
	info, digest := &jetstream.ObjectInfo{ObjectMeta: meta, Bucket: o.name, NUID: rand.Text(), Size: uint64(len(content))}, sha256.New()
	for chunk := range slices.Chunk(content, o.chunkBytes) {
		if _, err := o.js.Publish(ctx, o.chunksSubject(info), chunk); err != nil {
			o.purgeChunks(ctx, info)
			return nil, err
		}
		digest.Write(chunk)
		info.Chunks++
	}
	info.Digest = jetstream.GetObjectDigestValue(digest)
	m := nats.NewMsg("$O." + o.name + ".M." + base64.URLEncoding.EncodeToString([]byte(name)))
	m.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	m.Data, _ = json.Marshal(info) // it is strings and numbers
	switch _, err = o.js.PublishMsg(ctx, m); {
	case err == nil && old != nil:
		o.purgeChunks(ctx, old)
	case errorCode(err) != 0: // after any other error it may have been stored
		o.purgeChunks(ctx, info)
	}
	return info, err
}

func (o *objects) chunksSubject(info *jetstream.ObjectInfo) string {
	return "$O." + o.name + ".C." + info.NUID
}

// remove deletes an object. One that stays is deleted with the next large events.
func (o *objects) remove(ctx context.Context, info *jetstream.ObjectInfo) {
	o.purgeChunks(ctx, info)
	_ = o.bucket.Delete(ctx, info.Name)
}

// purgeChunks has them overwritten, unless there are very many.
func (o *objects) purgeChunks(ctx context.Context, info *jetstream.ObjectInfo) {
	for range min(info.Chunks, fewMessages) {
		if m, err := o.stream.GetLastMsgForSubject(ctx, o.chunksSubject(info)); err != nil || removeMessage(ctx, o.stream, m.Sequence, true) != nil {
			break
		}
	}
	_ = o.stream.Purge(ctx, jetstream.WithPurgeSubject(o.chunksSubject(info))) // those that stay only take space
}
