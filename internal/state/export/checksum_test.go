package export

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestTheChecksumIsThatOfTheReleasedFormat(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	texts := []string{"ada", "a<b", "客服", `\u00e9`, "😀", "\uffff", "agent-0", "B", ""}
	for range 5000 {
		numbers := []any{math.Pow(10, 60*rng.Float64()-30), -rng.Float64(), rng.Int64(), "-0", "-0.0", "1.0", "1E3", 0}
		text := func() string { return texts[rng.IntN(len(texts))] }
		data := fmt.Appendf(nil, `{"%s": [%v, null], "%s": {"b": "%s", "a": true}}`, text(), numbers[rng.IntN(len(numbers))], text(), text())
		var value any
		want, got := checksum{sha256.New()}, newChecksum()
		if err := errors.Join(json.Unmarshal(data, &value), json.NewEncoder(want.hash).Encode([]any{"evidence", value}), got.add(entry{"evidence", data})); err != nil {
			t.Fatal(err)
		}
		if got.String() != want.String() {
			t.Fatalf("it differs for %s", data)
		}
	}
}
