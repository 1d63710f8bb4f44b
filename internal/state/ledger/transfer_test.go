package ledger

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

func TestAnImportBelievesAndGoesOnLearningAsItsSourceDoes(t *testing.T) {
	for seed := range uint64(4) {
		from, to := story{rig: newRig(t, store.Memory()), rng: rand.New(rand.NewPCG(seed, 2))}, taught(t)
		for n := range 150 {
			from.step(n)
		}
		export := from.export()
		from.must(from.refold(t.Context(), from.namespace("n")))
		to.now = from.now
		to.must(to.take(export, contract.ImportQuery{Replace: true}))
		to.wantBeliefsOf(from.rig, "at once")
		for n := range 30 {
			from.now = from.now.Add(time.Second)
			e := scored(fmt.Sprint("later", n), "a", from.rng.Float64())
			from.add(e)
			to.add(e)
		}
		to.restart(fold.Rules{})
		to.wantBeliefsOf(from.rig, "after more outcomes and a restart")
		to.must(to.maintain(t.Context(), to.namespace("n")))
		to.restart(fold.Rules{})
		to.wantBeliefsOf(from.rig, "after upkeep")
		if old, err := to.ByID("n", "0"); len(old) != 0 || err != nil {
			t.Errorf("an outcome that was replaced is still stored: %v, %v", old, err)
		}
	}
}

func TestAnExportIsReadHoweverItWasSaved(t *testing.T) {
	from := taught(t)
	export := from.export()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
	from.must(err)
	for name, text := range map[string]string{
		"with a byte order mark and CRLF": "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n"),
		"in UTF-16":                       wide,
		"with empty lines":                "\n" + strings.ReplaceAll(export, "\n", "\n \n"),
		"without its last line break":     strings.TrimSpace(export),
		"spaced by another program":       strings.ReplaceAll(export, `":`, `": `),
	} {
		to := newRig(t, store.Memory())
		to.must(to.take(text, contract.ImportQuery{}))
		to.wantBeliefsOf(from, name)
	}
}

func TestABadExportIsRefusedWholeWithItsLineAndCause(t *testing.T) {
	from := taught(t)
	_, err := from.Append("z", scored("1", "z", 0))
	from.must(err)
	export := from.export()
	lines := slices.Collect(strings.Lines(export))
	last, join := len(lines), func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "") }
	for name, c := range map[string]struct{ text, want string }{
		"nothing":              {"", "the file is empty"},
		"another kind of file": {"agent,score\n", "line 1: an export starts with"},
		"a later format":       {strings.Replace(export, `"format":1`, `"format":2`, 1), "line 1: the export has format 2"},
		"cut after a line":     {join(lines[:last-1]), fmt.Sprintf("line %d: the file stops here", last-1)},
		"cut inside a line":    {export[:len(export)-30], fmt.Sprintf("line %d: it is not one whole JSON object", last-1)},
		"a line lost":          {join(lines[:last-3], lines[last-2:]), fmt.Sprintf(`line %d: namespace "z", from line`, last-2)},
		"a number changed":     {strings.Replace(export, `"count":2`, `"count":-2`, 1), `"n", from line 2, does not match its checksum`},
		"a wrong type":         {strings.Replace(export, `["code"]`, "7", 1), "line 3: its data cannot be read"},
		"two in one file":      {export + export, fmt.Sprintf("line %d: the file goes on", last+1)},
		"a namespace twice":    {join(lines[:last-1], lines[1:]), fmt.Sprintf(`line %d: namespace "n" is in the file twice`, last)},
		"a line without end":   {lines[0] + strings.Repeat(" ", 8<<20), "line 2: it is longer than 8 MiB"},
	} {
		to := newRig(t, store.Memory())
		if err := to.take(c.text, contract.ImportQuery{}); !contract.InvalidExport.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if to.restart(fold.Rules{}); len(to.Namespaces()) != 0 {
			t.Errorf("%s: %v were imported", name, to.Namespaces())
		}
	}
}

func TestAnImportKeepsWhatIsThereUnlessToldOtherwise(t *testing.T) {
	from, to := taught(t), newRig(t, store.Memory())
	to.add(scored("own", "c", 1))
	to.add(event.Event{Brake: &event.Controls{Mode: contract.Shadow}})
	if err := to.take(from.export(), contract.ImportQuery{}); !contract.NamespaceInUse.Is(err) || to.beliefs()["cadmas c"].Observations != 1 {
		t.Errorf("got %v and %v", err, to.beliefs())
	}
	to.must(to.take(from.export(), contract.ImportQuery{Namespace: "copy"}))
	to.View("copy", func(s *fold.State) {
		if a, _ := s.Agent("a"); a.Namespace != "copy" || s.Evidence("").Len() != 2 {
			t.Errorf("the copy has %+v and %d cells", a, s.Evidence("").Len())
		}
	})
	to.must(to.take(from.export(), contract.ImportQuery{Replace: true}))
	to.restart(fold.Rules{})
	to.View("n", func(s *fold.State) {
		if s.Brake.Mode != contract.Shadow || s.Seen["c"] {
			t.Errorf("after a replacement: %+v", s.Summary)
		}
	})
}

func TestAnImportThatTheDiskCutsShortChangesNothing(t *testing.T) {
	export := taught(t).export()
	for _, writes := range []int{0, 1} { // a chunk, and then the switch to it
		disk := &gate{KV: store.Memory(), release: make(chan error, 3)}
		for range writes {
			disk.release <- nil
		}
		disk.release <- errors.New("disk on fire")
		close(disk.release)
		to := newRig(t, disk)
		err := to.take(export, contract.ImportQuery{})
		if to.restart(fold.Rules{}); !contract.StorageUnavailable.Is(err) || len(to.Namespaces()) != 0 {
			t.Errorf("after %d writes: got %v and %v", writes, err, to.Namespaces())
		}
	}
}

func TestAResetForgetsWhatCameBeforeItAndNoMore(t *testing.T) {
	for agent, want := range map[string]string{"a": "a:1 b:1", "": "a:1 b:0"} {
		r := taught(t)
		before := r.now.UnixNano()
		r.now = r.now.Add(time.Hour)
		r.add(event.Event{Reset: &event.Reset{Agent: agent}})
		r.add(scored("after", "a", 0))
		late := scored("late", "a", 1)
		late.Time = before
		r.add(late)
		r.must(r.refold(t.Context(), r.namespace("n")))
		for _, when := range []string{"at once", "from a checkpoint"} {
			b := r.beliefs()
			if got := fmt.Sprintf("a:%d b:%d", b["cadmas a"].Observations, b["cadmas b"].Observations); got != want || r.Cells() != strings.Count(want, "1") {
				t.Errorf("reset of %q, %s: got %s in %d cells, want %s", agent, when, got, r.Cells(), want)
			}
			r.View("n", func(s *fold.State) {
				if _, registered := s.Agent("a"); !registered || maps.Collect(s.Trends.Buckets())[fold.Bucket{Skill: "code"}] != r.Cells() {
					t.Errorf("reset of %q, %s: got %+v", agent, when, s)
				}
			})
			r.now = r.now.Add(2 * horizon)
			r.must(r.advanceCheckpoint(t.Context(), r.namespace("n")))
			r.restart(fold.Rules{})
		}
	}
}

func TestAnImportFreesTheIDsOfWhatItReplaces(t *testing.T) {
	r := taught(t)
	export := r.export()
	r.add(scored("again", "c", 1))
	r.must(r.take(export, contract.ImportQuery{Replace: true}))
	if known, err := r.ByID("n", "again"); len(known) != 0 || err != nil {
		t.Fatalf("got %v, %v", known, err)
	}
	r.add(scored("again", "c", 1))
	r.settle()
	if known, _ := r.ByID("n", "again"); len(known) != 1 || r.beliefs()["cadmas c"].Observations != 1 {
		t.Errorf("got %v and %v", known, r.beliefs())
	}
}
