package triage

import "math"

// The fold must round alike on every processor. The compiler may fuse a product
// with a sum, and math.Exp and math.Log differ in their last bit from one
// processor to another, so the fold uses these functions in their place.

// mul is a product that is rounded before it is used.
func mul(a, b float64) float64 { return float64(a * b) }

// exp returns e to the power of x, for x of at most 0, to about six digits.
func exp(x float64) float64 {
	r := float64(max(x, -60) / 256)
	y := 1.0
	for n := 7.0; n > 0; n-- {
		y = 1 + mul(y, r)/n
	}
	for range 8 {
		y = mul(y, y)
	}
	return y
}

// log returns the natural logarithm of a positive number, to about five digits.
func log(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	z := (fraction - 1) / (fraction + 1)
	zz := mul(z, z)
	series := 1 + mul(zz, 1.0/3+mul(zz, 1.0/5+mul(zz, 1.0/7)))
	return mul(mul(2, z), series) + mul(float64(exponent), math.Ln2)
}
