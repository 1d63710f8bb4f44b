package triage_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"cadmas/core/triage"
)

// world makes up requests. Each kind has a few words of its own among many
// common ones, and belongs to one desk.
type world struct {
	rng         *rand.Rand
	specialists []triage.Specialist
	kinds       []kind
	common      []string
	space       string
}

type kind struct {
	words []string
	desk  string
}

type language struct {
	first, last rune
	length      int
	space       string
}

var latin = language{'a', 'z', 6, " "}

func newWorld(seed uint64, desks int, l language) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 1)), space: l.space}
	vocabulary := func(n int) []string {
		words := make([]string, n)
		for i := range words {
			for range l.length {
				words[i] += string(l.first + w.rng.Int32N(l.last-l.first+1))
			}
		}
		return words
	}
	w.common = vocabulary(300)
	for d := range desks {
		name := fmt.Sprint("desk-", d)
		w.specialists = append(w.specialists, triage.Specialist{Name: name})
		for range 3 {
			w.kinds = append(w.kinds, kind{vocabulary(8), name})
		}
	}
	return w
}

func (w *world) text(k kind) string {
	var words []string
	for range 4 {
		words = append(words, k.words[w.rng.IntN(len(k.words))], w.common[w.rng.IntN(1+w.rng.IntN(len(w.common)))])
	}
	return strings.Join(words, w.space)
}

func (w *world) request(text string) triage.Request {
	return triage.Request{Features: triage.Extract(text), Specialists: w.specialists}
}

func (w *world) anyKind() kind { return w.kinds[w.rng.IntN(len(w.kinds))] }

// teach gives confirmed examples, with the proposals of a triage of some accuracy.
func (w *world) teach(m *triage.Model, n int, accuracy float64) {
	for range n {
		k := w.anyKind()
		r := w.request(w.text(k))
		if r.Proposed = k.desk; w.rng.Float64() > accuracy {
			r.Proposed = w.anyKind().desk
		}
		m.Learn(triage.Example{Request: r, Resolver: k.desk, Confirmed: true})
	}
}

// sureOf returns the share of a kind's requests that the model would send to a desk unasked.
func (w *world) sureOf(m *triage.Model, k kind, desk string) (share float64) {
	for range 50 {
		if a := m.Decide(triage.Question{Request: w.request(w.text(k))}); a.Sure && a.Agent == desk {
			share += 1.0 / 50
		}
	}
	return share
}

func encode(t *testing.T, m *triage.Model) (records [][]byte) {
	t.Helper()
	if err := m.Encode(func(record json.RawMessage) error {
		records = append(records, record)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return records
}

func TestItLearnsInAnyScript(t *testing.T) {
	for name, l := range map[string]language{
		"Latin":                latin,
		"Latin without spaces": {'a', 'z', 6, ""},
		"Arabic":               {'ب', 'غ', 5, " "},
		"Chinese":              {'一', '一' + 2000, 2, ""},
		"Korean":               {'가', '가' + 1000, 3, " "},
		"Thai":                 {'ก', 'ฮ', 5, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w, m := newWorld(1, 4, l), new(triage.Model)
			w.teach(m, 300, 0.8)
			if share := w.sureOf(m, w.kinds[4], w.kinds[4].desk); share < 0.9 {
				t.Errorf("it is sure and right for %.2f of requests", share)
			}
		})
	}
}

func TestARestoredModelGoesOnAsTheOriginal(t *testing.T) {
	w, original := newWorld(2, 4, latin), new(triage.Model)
	w.teach(original, 200, 0.8)
	w.chat(original, "", 10, 2)
	again := restored(t, original)
	for _, m := range []*triage.Model{original, again} {
		newWorld(3, 5, latin).teach(m, 100, 0.8)
		newWorld(3, 5, latin).chat(m, "", 10, 2)
	}
	if !bytes.Equal(bytes.Join(encode(t, original), nil), bytes.Join(encode(t, again), nil)) {
		t.Error("the models differ")
	}
}

// The sum changes with the learner. It must not change with the processor.
func TestTheFoldGivesTheSameBytesEverywhere(t *testing.T) {
	m := new(triage.Model)
	newWorld(4, 4, latin).teach(m, 150, 0.8)
	newWorld(4, 4, latin).chat(m, "", 10, 2)
	if got := fmt.Sprintf("%x", sha256.Sum256(bytes.Join(encode(t, m), nil)))[:16]; got != "a8c44c2464f48a57" {
		t.Errorf("got the sum %s", got)
	}
}

func TestADamagedRecordIsRefused(t *testing.T) {
	for _, record := range []string{
		`{"requests":[{"resolver":3}]}`, `{"weights":"AAAA"}`, `{"weights":"AAAAAAAAAAAAAAAA"}`, `{"postings":"AAAAAAAAAAA="}`, `{"source":{}}`, `[`,
	} {
		if err := new(triage.Model).Decode([]byte(record)); err == nil {
			t.Errorf("%s was accepted", record)
		}
	}
}

func TestAnyTextOrStoredFeaturesAreSafe(t *testing.T) {
	w, m := newWorld(5, 3, latin), new(triage.Model)
	for i := range 100 {
		raw := make([]byte, w.rng.IntN(1500))
		for j := range raw {
			raw[j] = byte(w.rng.Uint32())
		}
		text := string(raw) + strings.Repeat("ﷺ", i%3*200)
		r := w.request(text)
		if i%2 == 0 {
			r.Features = triage.Features{Terms: raw, Embedding: raw[:min(len(raw), i)]}
		}
		m.Learn(triage.Example{Request: r, Resolver: w.anyKind().desk, Confirmed: true})
		if a := m.Decide(triage.Question{Request: r, Text: text}); !(a.Confidence >= 0 && a.Confidence <= 1) {
			t.Fatalf("got %+v", a)
		}
	}
}

func TestItStaysUnsureOfWhatIsNobodysJob(t *testing.T) {
	w, m := newWorld(6, 4, latin), new(triage.Model)
	w.teach(m, 300, 0.8)
	strange := newWorld(7, 1, latin).kinds[0]
	for _, s := range w.specialists {
		if share := w.sureOf(m, strange, s.Name); share > 0.05 {
			t.Errorf("%.2f of strange requests went to %s unasked", share, s.Name)
		}
	}
}

func TestOneRareWordDoesNotCaptureARoute(t *testing.T) {
	w, m := newWorld(8, 4, latin), new(triage.Model)
	w.teach(m, 300, 0.8)
	const word = "zyxwvutsrq"
	for i := range 20 {
		if a := m.Decide(triage.Question{Request: w.request(word)}); a.Sure && i < 3 {
			t.Errorf("after %d examples, it is sure of %+v", i, a)
		}
		m.Learn(triage.Example{Request: w.request(word), Resolver: "desk-3", Confirmed: true})
	}
	for range 50 {
		if a := m.Decide(triage.Question{Request: w.request(w.text(w.kinds[0]) + " " + word)}); a.Sure && a.Agent == "desk-3" {
			t.Fatalf("the word took another desk's request: %+v", a)
		}
	}
}

func TestItFollowsChange(t *testing.T) {
	for name, desk := range map[string]string{"to another desk": "desk-2", "to a new desk": "new"} {
		t.Run(name, func(t *testing.T) {
			w, m := newWorld(9, 4, latin), new(triage.Model)
			w.teach(m, 400, 0.8)
			if w.kinds[0].desk = desk; desk == "new" {
				w.specialists = append(w.specialists, triage.Specialist{Name: desk})
				if w.sureOf(m, w.kinds[0], "desk-0") > 0 {
					t.Error("it skips the triage before the new desk has had a chance")
				}
			}
			w.teach(m, 30*len(w.kinds), 0.8)
			if moved, stayed := w.sureOf(m, w.kinds[0], desk), w.sureOf(m, w.kinds[1], "desk-0"); moved < 0.5 || stayed < 0.8 {
				t.Errorf("%.2f of the kind moved, and %.2f of its sibling stayed", moved, stayed)
			}
		})
	}
}

func TestARemovedOrForgottenDeskIsNotChosen(t *testing.T) {
	w, m := newWorld(10, 4, latin), new(triage.Model)
	w.teach(m, 300, 0.8)
	r := w.request(w.text(w.kinds[0]))
	r.Specialists = r.Specialists[1:]
	if a := m.Decide(triage.Question{Request: r}); a.Sure || a.Agent == "desk-0" {
		t.Errorf("without its desk, got %+v", a)
	}
	if m.Forget("desk-0"); w.sureOf(m, w.kinds[0], "desk-0") > 0 {
		t.Error("it is still sure of a forgotten desk")
	}
}

// The wrong desk answers whatever it gets, so only the audits can tell.
func TestAuditsUndoAMistakeThatNobodyReports(t *testing.T) {
	w, m := newWorld(11, 3, latin), new(triage.Model)
	w.teach(m, 200, 0.9)
	w.kinds[0].desk = "desk-1"
	for i := range 1500 {
		k := w.kinds[i%2*w.rng.IntN(len(w.kinds))]
		e := triage.Example{Request: w.request(w.text(k)), Resolver: k.desk, Confirmed: true}
		if a := m.Decide(triage.Question{Request: e.Request}); a.Sure && !triage.Audited(fmt.Sprint(i)) {
			e.Resolver, e.Confirmed = a.Agent, false
		} else {
			e.Proposed = k.desk
		}
		m.Learn(e)
	}
	if share := w.sureOf(m, w.kinds[0], "desk-0"); share > 0.2 {
		t.Errorf("%.2f of the kind still goes to the old desk unasked", share)
	}
}

func TestEachTriageAgentHasItsOwnRecord(t *testing.T) {
	w, m := newWorld(12, 4, latin), new(triage.Model)
	for range 150 {
		k := w.anyKind()
		for from, proposed := range []string{k.desk, w.anyKind().desk} {
			r := w.request(w.text(k))
			r.From, r.Proposed = fmt.Sprint(from), proposed
			m.Learn(triage.Example{Request: r, Resolver: k.desk, Confirmed: true})
		}
	}
	q := triage.Question{Request: w.request(w.text(w.kinds[0]))}
	q.From = "0"
	good := m.Decide(q)
	q.From = "1"
	poor := m.Decide(q)
	q.MinConfidence = 1
	if strict := m.Decide(q); good.Threshold < 0.97 || poor.Threshold > 0.9 || !poor.Sure || strict.Sure {
		t.Errorf("got %+v for a good triage, %+v for a poor one and %+v with the setting", good, poor, strict)
	}
}

func TestTheWordsThatCountedAreNamed(t *testing.T) {
	w, m := newWorld(13, 4, latin), new(triage.Model)
	w.teach(m, 300, 0.8)
	own := w.kinds[0].words[0]
	text := w.common[0] + " " + strings.ToUpper(own) + ", " + w.common[1]
	if a := m.Decide(triage.Question{Request: w.request(text), Text: text}); len(a.Words) == 0 || a.Words[0] != own {
		t.Errorf("got %+v, want %q first", a, own)
	}
}

func TestDescriptionsAndEmbeddingsGiveAStart(t *testing.T) {
	cards, cash := triage.Describe("first", "Lost cards"), triage.Describe("second", "Cash machines")
	r := triage.Request{Features: triage.Extract("The machine is broken"), Specialists: []triage.Specialist{cards, cash}}
	m := new(triage.Model)
	if a := m.Decide(triage.Question{Request: r}); a.Agent != "second" || a.Sure {
		t.Errorf("by the descriptions, got %+v", a)
	}
	r.Features = triage.Extract("ATM").WithEmbedding([]float32{1, -1, 1})
	m.Learn(triage.Example{Request: r, Resolver: "second", Confirmed: true})
	r.Features = triage.Extract("Bancomat").WithEmbedding([]float32{2, -1, 3})
	if a := m.Decide(triage.Question{Request: r}); a.Agent != "second" || a.Confidence < 0.8 {
		t.Errorf("by the embedding, got %+v", a)
	}
}

// BenchmarkDecide extracts a text's features and decides among 20 described
// specialists, with a full index, at the start of a conversation and in the middle.
func BenchmarkDecide(b *testing.B) {
	w, m := newWorld(1, 20, latin), new(triage.Model)
	for i, s := range w.specialists {
		w.specialists[i] = triage.Describe(s.Name, w.text(w.kinds[3*i]))
	}
	w.chat(m, "", 100, 2)
	w.teach(m, 4096, 0.88)
	texts := make([]string, 1000)
	for i := range texts {
		texts[i] = w.text(w.anyKind())
	}
	for _, last := range []string{"", "desk-0"} {
		b.Run("after="+last, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				q := triage.Question{Request: w.request(texts[i%len(texts)]), Text: texts[i%len(texts)]}
				q.Turn.Agent = last
				m.Decide(q)
			}
		})
	}
}

// BenchmarkLearn also reports the model's size. Each message has a new word, and
// one in ten a wrong resolver. Run it with -benchtime 1000000x.
func BenchmarkLearn(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	w, m := newWorld(1, 20, latin), new(triage.Model)
	before, peak := heap(), 0.0
	for i := 0; b.Loop(); i++ {
		k := w.anyKind()
		e := triage.Example{Request: w.request(w.text(k) + " " + strconv.FormatUint(uint64(w.rng.Uint32()), 36)), Resolver: k.desk, Confirmed: true}
		if i%10 == 0 {
			e.Resolver = w.anyKind().desk
		}
		if m.Learn(e); i%5000 == 0 {
			peak = max(peak, heap()-before)
		}
	}
	b.ReportMetric(max(peak, heap()-before), "peak-MB")
	runtime.KeepAlive(m)
}
