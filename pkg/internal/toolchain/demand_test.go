package toolchain

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/module"
)

// Conflicts and pins are told from the constraints' edges alone, which must
// agree with trying every version.
func TestEdgesAgreeWithSearch(t *testing.T) {
	var all []*version.Version
	for i := range 125 {
		all = append(all, version.Must(version.NewVersion(fmt.Sprintf("%d.%d.%d", 1+i/25, i/5%5, i%5))))
	}
	random := rand.New(rand.NewPCG(1, 2))
	operators := []string{"", "=", "!=", ">", ">=", "<", "<=", "~>"}
	for range 1000 {
		var constraints []module.Constraint
		for range 1 + random.IntN(4) {
			text := fmt.Sprintf("%s %d", operators[random.IntN(len(operators))], 1+random.IntN(2))
			for range random.IntN(3) {
				text += fmt.Sprintf(".%d", random.IntN(3))
			}
			constraints = append(constraints, module.Constraint{Text: text})
		}
		wanted := required(Terraform, constraints)
		fit := slices.DeleteFunc(slices.Clone(all), func(v *version.Version) bool { return !wanted.allow(v) })
		lowest := wanted.lowest(all[0])
		if (lowest == nil) != (len(fit) == 0) || (lowest != nil && !lowest.Equal(fit[0])) {
			t.Fatalf("%v: the lowest is %v, but these fit: %v", constraints, lowest, fit)
		}
		wanted = append(wanted, required(Terraform, []module.Constraint{{Text: ">= 1.0.0"}})...)
		if only := wanted.only(Terraform); (only != nil) != (len(fit) == 1) {
			t.Fatalf("%v: the only one is %v, but these fit: %v", constraints, only, fit)
		}
	}
}
