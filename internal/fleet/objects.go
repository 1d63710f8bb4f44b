package fleet

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// uploadTimeout bounds an upload whose connection stays up.
	uploadTimeout = 10 * time.Minute
	chunkBytes    = 128 << 10
)

var errIncomplete = errors.New("the object store does not hold all of it")

// objects is the fleet's object store. It reads the store's stream itself,
// because the client's own reads need permission for flow control, and go on
// waiting after their connection is lost or their context is cancelled.
type objects struct {
	name       string
	bucket     jetstream.ObjectStore
	stream     jetstream.Stream
	chunkBytes int
}

func (f *Fleet) openObjects(ctx context.Context) (_ *objects, err error) {
	o := &objects{name: f.Prefix + "_snapshots", chunkBytes: min(chunkBytes, f.batchBytes())}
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
	err = readAll(ctx, o.stream, "$O."+o.name+".C."+info.NUID, func(d delivery) error {
		content = append(content, d.Data()...)
		_, err := digest.Write(d.Data())
		return err
	})
	if err == nil && jetstream.GetObjectDigestValue(digest) != info.Digest {
		err = errIncomplete
	}
	return content, err
}

func (o *objects) put(ctx context.Context, name string, metadata map[string]string, content []byte) (*jetstream.ObjectInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	meta := jetstream.ObjectMeta{Name: name, Metadata: metadata, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(o.chunkBytes)}}
	return o.bucket.Put(ctx, meta, bytes.NewReader(content))
}
