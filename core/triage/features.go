package triage

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Features is what a model needs to know of a text. It is stored as JSON, in
// about 500 bytes for a sentence and 11 kB at most.
//
// The hashes hide the text from a casual reader only: anyone with a dictionary
// can recover the words. Where text must not be stored, neither must its features.
type Features struct {
	// Terms holds the hashes of the words, letter groups and word pairs in
	// ascending order, each in four bytes, little-endian.
	Terms []byte `json:"terms"`
	// Embedding holds the signs of an embedding, if there is one.
	Embedding []byte `json:"embedding,omitempty"`
}

// term is a hash of 24 bits, under the bits of its family.
type term uint32

// The families of terms.
const (
	wordTerm term = iota << hashBits
	groupTerm
	pairTerm

	hashBits = 24
	families = 3
)

func (t term) family() int { return int(t >> hashBits) }

const (
	// pairWindow is how far apart the words of a pair may be. It narrows in a
	// long text, so that there are no more than maxPairs.
	pairWindow = 6
	maxPairs   = 300
	// A pair is made of the first stemLetters of each word, so that endings do not matter.
	stemLetters = 4
	maxTerms    = 2048
)

// Extract returns the features of a text in any script.
func Extract(text string) Features {
	letters := normalize(text)
	terms := make([]term, 0, 2*len(letters))
	eachTerm(letters, func(t term, _, _ span) { terms = append(terms, t) })
	slices.Sort(terms)
	terms = slices.Compact(terms)
	f := Features{Terms: make([]byte, 0, 4*len(terms))}
	for _, t := range terms {
		f.Terms = binary.LittleEndian.AppendUint32(f.Terms, uint32(t))
	}
	return f
}

// LetterGroups returns a hash of each of a text's letter groups, with repeats.
func LetterGroups(text string) []uint32 {
	letters := normalize(text)
	_, groups := split(letters)
	hashes := make([]uint32, len(groups))
	for i, group := range groups {
		hashes[i] = uint32(shorten(hashOf(letters, group)))
	}
	return hashes
}

// eachTerm passes on every term with the letters that it came from: the two
// words of a pair, or else the same span twice.
func eachTerm(letters []rune, visit func(t term, first, second span)) {
	words, groups := split(letters)
	window := max(1, min(pairWindow, maxPairs/max(1, len(words))))
	stems := make([]uint64, len(words))
	for i, word := range words {
		visit(wordTerm|shorten(hashOf(letters, word)), word, word)
		stems[i] = hashOf(letters, span{word.start, min(word.end, word.start+stemLetters)})
		for j := max(0, i-window); j < i; j++ {
			visit(pairTerm|shorten(bits.RotateLeft64(stems[j], 21)^stems[i]), words[j], word)
		}
	}
	for _, group := range groups {
		visit(groupTerm|shorten(hashOf(letters, group)), group, group)
	}
}

// hashOf is FNV-1a over letters, in which all separators are alike. Stored
// features depend on it.
func hashOf(letters []rune, s span) uint64 {
	hash := uint64(14695981039346656037)
	for i := s.start; i < s.end; i++ {
		r := ' '
		if edge := i == s.start || i == s.end-1; i >= 0 && i < len(letters) && (!edge || scriptOf(letters[i]) != separator) {
			r = letters[i]
		}
		hash = (hash ^ uint64(r)) * 1099511628211
	}
	return hash
}

func shorten(hash uint64) term {
	return term((hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> (64 - hashBits))
}

// len returns the number of terms.
func (f Features) len() int { return min(len(f.Terms)/4, maxTerms) }

func (f Features) term(i int) term { return term(binary.LittleEndian.Uint32(f.Terms[4*i:])) }

// terms stops at anything that [Extract] cannot have written.
func (f Features) terms() []term {
	terms := make([]term, 0, f.len())
	for i := range f.len() {
		t := f.term(i)
		if t.family() >= families || (i > 0 && t <= terms[i-1]) {
			break
		}
		terms = append(terms, t)
	}
	return terms
}

// embeddingBits is the number of signs that are kept of an embedding.
const embeddingBits = 384

// WithEmbedding returns the features with an embedding of the same text. All the
// embeddings that one model sees must come from one embedding model.
func (f Features) WithEmbedding(vector []float32) Features {
	if len(vector) == 0 {
		return f
	}
	var sums [embeddingBits]float32
	for i := range max(len(vector), embeddingBits) {
		sums[i%embeddingBits] += vector[i%len(vector)]
	}
	f.Embedding = make([]byte, embeddingBits/8)
	for i, sum := range sums {
		if sum > 0 {
			f.Embedding[i/8] |= 1 << (i % 8)
		}
	}
	return f
}

// agreement is the correlation of two embeddings' signs, or 0 if one is missing.
func agreement(a, b []byte) float64 {
	if len(a) != embeddingBits/8 || len(b) != embeddingBits/8 {
		return 0
	}
	differ := 0
	for i := 0; i < embeddingBits/8; i += 8 {
		differ += bits.OnesCount64(binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]))
	}
	return float64(embeddingBits-2*differ) / embeddingBits
}
