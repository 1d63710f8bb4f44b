package triage

// The signals that speak for a specialist.
const (
	linearSignal = iota
	nearestSignal
	nextNearestSignal
	descriptionSignal
	embeddedNearestSignal
	embeddedNextNearestSignal
	embeddedDescriptionSignal
	// proposedSignal is 1 for the agent that the triage proposed.
	proposedSignal
	// correctionSignal is the similarity of the requests that had the same
	// proposal, and that the agent resolved instead.
	correctionSignal

	signalCount
)

type signals [signalCount]float64

func (s *signals) dot(other *signals) (sum float64) {
	for i := range s {
		sum += mul(s[i], other[i])
	}
	return sum
}

// regression is a multinomial logistic regression whose few coefficients all
// specialists share, so that it is calibrated after tens of examples and holds
// for a new specialist at once. It is fitted online by an extended Kalman filter.
type regression struct {
	Mean       signals              `json:"mean"`
	Covariance [signalCount]signals `json:"covariance"`
	// Noise is the share of requests whose resolver is as good as random. Without
	// it, wrong labels would make every prediction timid, and none would be capped.
	Noise float64 `json:"noise"`
}

// prior is where a regression starts.
type prior struct {
	mean, variance signals
	// drift is the part of its variance that a coefficient regains with each example.
	drift signals
}

// The proposal's drift is high, since a triage can be replaced.
var resolverPrior = prior{
	mean:     signals{2, 3, 3, 6, 4, 4, 6, 3.5, 8},
	variance: signals{1, 6, 6, 16, 9, 9, 16, 2, 25},
	drift:    signals{1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 0.02, 1e-3},
}

const (
	// The noise is a running mean over about noiseWindow examples.
	priorNoise, minNoise = 0.02, 0.002
	noiseWindow          = 150
	minCurvature         = 0.1
)

func (p *prior) regression() regression {
	r := regression{Mean: p.mean, Noise: priorNoise}
	for i, variance := range p.variance {
		r.Covariance[i][i] = variance
	}
	return r
}

// predict returns the probability that each specialist is the resolver.
func (r *regression) predict(all []signals) []float64 {
	p := r.softmax(all)
	for k := range p {
		p[k] = mul(1-r.Noise, p[k]) + r.Noise/float64(len(p))
	}
	return p
}

func (r *regression) softmax(all []signals) []float64 {
	p := make([]float64, len(all))
	for k := range all {
		p[k] = r.Mean.dot(&all[k])
	}
	top, total := p[bestBut(p, -1)], 0.0
	for k := range p {
		p[k] = exp(p[k] - top)
		total += p[k]
	}
	for k := range p {
		p[k] /= total
	}
	return p
}

// learn takes one Newton step on an example.
func (r *regression) learn(start *prior, all []signals, resolver int, strength float64) {
	p := r.softmax(all)
	noise := r.Noise / float64(len(p))
	noise /= noise + mul(1-r.Noise, p[resolver]) // the probability that this example is noise
	r.Noise = max(r.Noise+mul(strength/noiseWindow, noise-r.Noise), minNoise)
	strength = mul(strength, 1-noise)
	var expected signals
	for k := range all {
		for i := range expected {
			expected[i] += mul(p[k], all[k][i])
		}
	}
	deviation := func(k int) (d signals) {
		for i := range d {
			d[i] = all[k][i] - expected[i]
		}
		return d
	}
	for k := range all {
		// Counting the resolver in the curvature bounds the step that a surprise causes.
		if k == resolver {
			r.observe(deviation(k), mul(strength, max(p[k], minCurvature)))
		} else if p[k] > 1e-3 {
			r.observe(deviation(k), mul(strength, p[k]))
		}
	}
	gradient := deviation(resolver)
	for i := range r.Mean {
		r.Mean[i] += mul(strength, r.Covariance[i].dot(&gradient))
		if r.Covariance[i][i] < start.variance[i] {
			r.Covariance[i][i] += mul(start.drift[i], start.variance[i])
		}
	}
}

// observe adds weight·d·dᵀ to the precision, by the Sherman-Morrison formula.
func (r *regression) observe(d signals, weight float64) {
	var u signals
	for i := range u {
		u[i] = r.Covariance[i].dot(&d)
	}
	scale := weight / (1 + mul(weight, u.dot(&d)))
	for i := range u {
		for j := range u {
			r.Covariance[i][j] -= mul(u[i]*u[j], scale)
		}
	}
}
