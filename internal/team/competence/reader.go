package competence

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/encoder"
)

// reader is the first, linear step of the task projection: it reduces an
// encoder's vector to a few readings. It is fitted by ridge regression, since a
// few thousand queries are too few to learn so many weights by descent.
type reader struct {
	// Indexes lists the features met in training, in order. Rarity weighs each.
	Indexes []uint32  `json:"indexes"`
	Rarity  []float32 `json:"rarity"`
	// Weights has a row for each reading, with a weight for each feature.
	Weights [][]float32 `json:"weights"`
}

// row is a vector over the reader's features. Its indexes are their positions.
type row encoder.Vector

const (
	leastQueries = 3 // that a feature must occur in
	folds        = 5
	penalty      = 2
)

// newReader picks the features and weighs them by inverse frequency.
func newReader(vectors []encoder.Vector) *reader {
	counts := map[uint32]int{}
	for _, v := range vectors {
		for _, f := range v {
			counts[f.Index]++
		}
	}
	maps.DeleteFunc(counts, func(_ uint32, n int) bool { return n < leastQueries })
	r := &reader{Indexes: slices.Sorted(maps.Keys(counts))}
	for _, index := range r.Indexes {
		r.Rarity = append(r.Rarity, float32(1+math.Log(float64(len(vectors))/float64(counts[index]))/2))
	}
	return r
}

func (r *reader) row(v encoder.Vector) row {
	x := make(row, 0, len(v))
	var length float32
	for _, f := range v {
		if at, known := slices.BinarySearch(r.Indexes, f.Index); known && f.Value != 0 {
			value := f.Value * r.Rarity[at]
			x, length = append(x, encoder.Feature{Index: uint32(at), Value: value}), length+value*value
		}
	}
	length = float32(math.Sqrt(float64(length)))
	for i := range x {
		x[i].Value /= length
	}
	return x
}

func (r *reader) read(v encoder.Vector) []float64 {
	x, readings := r.row(v), make([]float64, len(r.Weights))
	for k, weights := range r.Weights {
		readings[k] = dot(x, weights)
	}
	return readings
}

// fit adds a reading that predicts target. It returns that reading for each row
// from a fit that did not see the row, so that the layers above learn how far to
// trust it on new queries. The stored weights are the mean of those fits.
func (r *reader) fit(rows []row, target []float64) []float64 {
	heldOut, mean := make([]float64, len(rows)), make([]float32, len(r.Indexes))
	for fold := range folds {
		var x []row
		var y []float64
		for i := range rows {
			if i%folds != fold {
				x, y = append(x, rows[i]), append(y, target[i])
			}
		}
		weights := ridge(x, y, len(r.Indexes))
		for i := fold; i < len(rows); i += folds {
			heldOut[i] = dot(rows[i], weights)
		}
		for at, w := range weights {
			mean[at] += float32(w / folds)
		}
	}
	r.Weights = append(r.Weights, mean)
	return heldOut
}

// ridge solves (XᵀX + penalty·I)w = Xᵀy by conjugate gradients.
func ridge(x []row, y []float64, features int) []float64 {
	const maxSteps, tolerance = 40, 1e-4
	w, residual, product := make([]float64, features), make([]float64, features), make([]float64, features)
	for i := range x {
		addScaled(residual, y[i], x[i])
	}
	direction, norm := slices.Clone(residual), floats.Dot(residual, residual)
	for step, enough := 0, tolerance*norm; step < maxSteps && norm > enough; step++ {
		floats.ScaleTo(product, penalty, direction)
		for i := range x {
			addScaled(product, dot(x[i], direction), x[i])
		}
		length := norm / floats.Dot(direction, product)
		floats.AddScaled(w, length, direction)
		floats.AddScaled(residual, -length, product)
		next := floats.Dot(residual, residual)
		floats.AddScaledTo(direction, residual, next/norm, direction)
		norm = next
	}
	return w
}

func dot[T float32 | float64](x row, dense []T) float64 {
	var sum float64
	for _, f := range x {
		sum += float64(f.Value) * float64(dense[f.Index])
	}
	return sum
}

func addScaled[T float32 | float64](dense []T, scale float64, x row) {
	for _, f := range x {
		dense[f.Index] += T(scale * float64(f.Value))
	}
}
