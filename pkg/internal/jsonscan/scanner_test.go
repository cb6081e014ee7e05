package jsonscan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestScannerFindsTheEndOfAnyString(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString(strings.Repeat([]string{`\`, `"`, "a", "}", "é"}[random.IntN(5)], 1+random.IntN(1+i%2*40_000)))
		}
		document, _ := json.Marshal([]any{map[string]string{"k": text.String()}, text.String(), 42})
		s := New(iotest.HalfReader(bytes.NewReader(document)))
		var items []any
		err := s.Array(func() error {
			items = append(items, nil)
			return s.Decode(&items[len(items)-1])
		})
		if err != nil || len(items) != 3 || items[2] != 42.0 || s.offset != int64(len(document)) {
			t.Fatalf("case %d: %d items, offset %d of %d, %v", i, len(items), s.offset, len(document), err)
		}
		if len(document) < longestString && items[1] != text.String() {
			t.Fatalf("case %d: got %q", i, items[1])
		}
	}
}
