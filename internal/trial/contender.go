package trial

// Contender is one way of routing in a comparison.
type Contender struct {
	Name string
	// Start returns a router that has learned nothing, and a function to call after its episode.
	Start func(seed uint64) (Router, func(), error)
	// Batch and Cautious are those of its [Player].
	Batch    int
	Cautious bool
}
