package host

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"cadmas/plugins/sdk/wire"
)

const maxLogLine = 16 << 10

// logWriter passes a plugin's output to the sidecar's log, line by line. A line
// in the format of slog's JSON handler keeps its level and attributes.
type logWriter struct {
	log *slog.Logger

	mu       sync.Mutex
	partial  []byte
	lastLine string
}

func (w *logWriter) Write(output []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for piece := range bytes.Lines(output) {
		w.partial = append(w.partial, piece[:min(len(piece), maxLogLine-len(w.partial))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			w.emit(bytes.TrimSpace(w.partial))
			w.partial = w.partial[:0]
		}
	}
	return len(output), nil
}

func (w *logWriter) emit(line []byte) {
	if len(line) == 0 {
		return
	}
	var fields map[string]any
	_ = json.Unmarshal(line, &fields)
	message, ok := fields[slog.MessageKey].(string)
	if !ok {
		message, fields = string(line), nil
	}
	var level slog.Level
	if name, ok := fields[slog.LevelKey].(string); ok {
		_ = level.UnmarshalText([]byte(name))
	}
	var attrs []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != slog.MessageKey && key != slog.LevelKey && key != slog.TimeKey {
			attrs = append(attrs, slog.Any(key, fields[key]))
		}
	}
	w.lastLine = message
	w.log.LogAttrs(context.Background(), level, message, attrs...)
}

func (w *logWriter) last() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return wire.FirstLine(w.lastLine)
}
