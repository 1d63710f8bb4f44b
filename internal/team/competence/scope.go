package competence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"cadmas/internal/encoder"
)

const (
	// outsideShare is the share of queries like those of training that each of the two limits leaves out.
	outsideShare = 0.05
	// widestLimit bounds a limit, as a share of the median similarity, so that a
	// model trained on a template still takes other wordings of it.
	widestLimit = 0.75
)

// scope describes the queries that a model was trained on. A prediction for any
// other is a guess, however confident it looks.
type scope struct {
	// Centroids has a row for each domain, with a weight for each of the reader's features.
	Centroids [][]float32 `json:"centroids"`
	Least     similarity  `json:"least"`
}

// similarity is a query's cosine to the nearest centroid. It is taken on all
// features, and on the topic alone, since a short query can have a familiar form
// and no familiar word.
type similarity struct {
	Whole float64 `json:"whole"`
	Topic float64 `json:"topic"`
}

// Familiar reports whether a query is like those of training, as far as the model can tell.
func (m *Model) Familiar(v encoder.Vector) bool {
	if m.Scope == nil {
		return true
	}
	s := m.Reader.similarity(v, m.Scope.Centroids)
	return s.Whole >= m.Scope.Least.Whole && s.Topic >= m.Scope.Least.Topic
}

// FitScope takes the examples as typical of the training data. Their outcomes
// are not used. The limits come from queries that the centroids did not see.
func (m *Model) FitScope(examples []Example) {
	rows := make([]row, len(examples))
	for i, e := range examples {
		rows[i] = m.Reader.row(e.Vector)
	}
	without := func(fold int) (centroids [][]float32) {
		position := map[int]int{}
		for i, e := range examples {
			if _, known := position[e.Domain]; !known {
				position[e.Domain], centroids = len(centroids), append(centroids, make([]float32, len(m.Reader.Indexes)))
			}
			if i%folds != fold {
				addScaled(centroids[position[e.Domain]], 1, rows[i])
			}
		}
		return centroids
	}
	var whole, topic []float64
	for fold := range folds {
		centroids := without(fold)
		// A sample is enough for a quantile.
		for i := fold; i < min(len(examples), 1000); i += folds {
			s := m.Reader.similarity(examples[i].Vector, centroids)
			whole, topic = append(whole, s.Whole), append(topic, s.Topic)
		}
	}
	m.Scope = &scope{without(-1), similarity{limit(whole), limit(topic)}}
}

func limit(similarities []float64) float64 {
	slices.Sort(similarities)
	return min(stat.Quantile(outsideShare, stat.Empirical, similarities, nil), widestLimit*stat.Quantile(0.5, stat.Empirical, similarities, nil))
}

func (r *reader) similarity(v encoder.Vector, centroids [][]float32) similarity {
	topics, _ := slices.BinarySearch(r.Indexes, encoder.Form)
	return similarity{r.nearest(v, centroids, len(r.Indexes)), r.nearest(v.Topic(), centroids, topics)}
}

// nearest returns the highest cosine between v and the first features of a
// centroid. A feature that training did not meet counts against it, as the rarest.
func (r *reader) nearest(v encoder.Vector, centroids [][]float32, features int) (highest float64) {
	if features == 0 {
		return 0
	}
	var known row
	var squares float64
	rarest := slices.Max(r.Rarity)
	for _, f := range v {
		value := f.Value * rarest
		if at, met := slices.BinarySearch(r.Indexes, f.Index); met {
			value = f.Value * r.Rarity[at]
			known = append(known, encoder.Feature{Index: uint32(at), Value: value})
		}
		squares += float64(value * value)
	}
	for _, centroid := range centroids {
		var own float64
		for _, weight := range centroid[:features] {
			own += float64(weight * weight)
		}
		if own > 0 && squares > 0 {
			highest = max(highest, dot(known, centroid)/math.Sqrt(own*squares))
		}
	}
	return highest
}
