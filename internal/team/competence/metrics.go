package competence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Metrics say how well predictions match success rates. AUC is 0.5 and Spearman
// 0 where nothing varies.
type Metrics struct {
	// AUC counts a rate of 0.5 or more as a success.
	AUC      float64 `json:"auc"`
	Spearman float64 `json:"spearman"`
	MAE      float64 `json:"mae"`
	// Calibration is the expected calibration error, over ten equal bins.
	Calibration float64 `json:"calibration_error"`
}

// Measure compares predicted with actual success rates.
func Measure(predicted, actual []float64) Metrics {
	n, ranked := float64(len(actual)), ranks(predicted)
	m := Metrics{AUC: 0.5, MAE: floats.Distance(predicted, actual, 1) / n}
	if r := stat.Correlation(ranked, ranks(actual), nil); !math.IsNaN(r) {
		m.Spearman = r
	}
	var successes, rankSum float64
	gaps := make([]float64, 10)
	for i, p := range predicted {
		gaps[min(int(p*10), 9)] += p - actual[i]
		if actual[i] >= 0.5 {
			successes, rankSum = successes+1, rankSum+ranked[i]
		}
	}
	if successes > 0 && successes < n {
		m.AUC = (rankSum - successes*(successes+1)/2) / (successes * (n - successes))
	}
	m.Calibration = floats.Norm(gaps, 1) / n
	return m
}

// ranks counts from 1, and gives tied values their mean rank.
func ranks(values []float64) []float64 {
	sorted, ranked := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, v := range values {
		below, _ := slices.BinarySearch(sorted, v)
		through, _ := slices.BinarySearch(sorted, math.Nextafter(v, math.Inf(1)))
		ranked[i] = float64(below+1+through) / 2
	}
	return ranked
}

func crossEntropy(predicted, actual float64) float64 {
	const floor = 1e-12
	return -actual*math.Log(max(predicted, floor)) - (1-actual)*math.Log(max(1-predicted, floor))
}

func logLoss(predicted, actual []float64) float64 {
	var sum float64
	for i, p := range predicted {
		sum += crossEntropy(p, actual[i])
	}
	return sum / float64(len(predicted))
}
