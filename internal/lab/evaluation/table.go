package evaluation

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"
)

// Table holds a figure from each split for each row and column.
type Table struct {
	Title string
	// shared is the variance that more figures cannot reduce, since all rest on
	// the same data, as a multiple of the variance between them.
	shared  float64
	rows    []string
	columns []column
	figures map[[2]string][]float64
}

const (
	// overSplits is the ratio of test to training data, which is Nadeau and Bengio's
	// correction for random splits. Of the queries' and the backbones', it is the larger.
	overSplits = 1.0 / 3
	// overResamples is for the bootstrap, where the figures vary as the estimate would.
	overResamples = 1
)

type column struct {
	name     string
	decimals int
}

func (t *Table) add(row string, c column, figure float64) {
	if t.figures == nil {
		t.figures = map[[2]string][]float64{}
	}
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, c) {
		t.columns = append(t.columns, c)
	}
	if key := [2]string{row, c.name}; !math.IsNaN(figure) {
		t.figures[key] = append(t.figures[key], figure)
	}
}

// Mean returns a figure's mean over the splits, or NaN if there is none.
func (t *Table) Mean(row, column string) float64 {
	return stat.Mean(t.figures[[2]string{row, column}], nil)
}

// String shows each mean with its standard error.
func (t *Table) String() string {
	var text strings.Builder
	text.WriteString(t.Title + "\n")
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, c := range t.columns {
		fmt.Fprint(out, "\t", c.name)
	}
	for _, row := range t.rows {
		fmt.Fprint(out, "\n", row)
		for _, c := range t.columns {
			fmt.Fprint(out, "\t", c.format(t.figures[[2]string{row, c.name}], t.shared))
		}
	}
	_ = out.Flush() // a strings.Builder never fails
	return text.String() + "\n"
}

func (c column) format(figures []float64, shared float64) string {
	switch mean, deviation := stat.MeanStdDev(figures, nil); len(figures) {
	case 0:
		return "-"
	case 1:
		return fmt.Sprintf("%.*f", c.decimals, mean)
	default:
		return fmt.Sprintf("%.*f ± %.*f", c.decimals, mean, c.decimals, deviation*math.Sqrt(1/float64(len(figures))+shared))
	}
}
