// Command bench measures our three binaries beside the bare engine and, if
// PEER_DIR holds another resource's check, in and out, beside those. The
// contenders take turns in one run, so the ratios hold on a noisy machine.
//
// PEER_PROVIDERS may name a filesystem mirror with providers that the peer needs.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"terraform-resource/internal/testenv"
)

func main() {
	rounds := flag.Int("rounds", 15, "timed runs of each contender; slow cases and growth rows take a third")
	only := flag.String("only", "", "a pattern for the cases to run")
	aws := flag.Bool("aws", false, "add the AWS provider, after `go run ./ci/tools aws`")
	flag.Parse()
	log.SetFlags(0)
	defer testenv.StopShared()
	wanted := regexp.MustCompile(*only)

	fmt.Printf("%d cores, %s/%s. Medians; memory is the largest process, then the resource's own.\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	fmt.Println("| Case | Contender | Wall ms | × ours | CPU ms | × ours | Peak MiB | × ours | Own MiB | Engine runs | Requests | KB read |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, c := range cases(*aws) {
		if !wanted.MatchString(c.name) {
			continue
		}
		n := *rounds
		if c.slow {
			n = max(1, n/3)
		}
		report(c.name, measure(c, n))
	}
	reportGrowth(wanted, max(1, *rounds/3))
}

// figures are what one contender cost in one case.
type figures struct {
	name                  string
	wall, cpu, peak       []float64
	own                   float64
	runs, requests, bytes int
}

func measure(c benchCase, rounds int) []figures {
	b := newBench(c)
	defer b.close()
	contenders := b.contenders()
	all := make([]figures, len(contenders))
	for i, who := range contenders {
		b.prepare(who)
		// These warm the page cache, and what a check container would keep.
		b.once(who, false)
		if c.step == check {
			b.once(who, true)
		}
		counted := b.once(who, true)
		all[i] = figures{name: who.name, own: counted.own, runs: counted.runs, requests: counted.requests, bytes: counted.bytes}
	}
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			cost := b.once(contenders[i], false)
			all[i].wall = append(all[i].wall, milliseconds(cost.wall))
			all[i].cpu = append(all[i].cpu, milliseconds(cost.cpu))
			all[i].peak = append(all[i].peak, cost.peak)
		}
	}
	return all
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func report(name string, all []figures) {
	ours := all[0]
	for _, f := range all {
		cells := []string{name, f.name}
		for _, pair := range [][2][]float64{{f.wall, ours.wall}, {f.cpu, ours.cpu}, {f.peak, ours.peak}} {
			cells = append(cells, rounded(median(pair[0])), fmt.Sprintf("%.2f", median(pair[0])/median(pair[1])))
		}
		own := rounded(f.own)
		if f.name == bare {
			own = ""
		}
		cells = append(cells, own, fmt.Sprint(f.runs), fmt.Sprint(f.requests), rounded(float64(f.bytes)/1000))
		fmt.Fprintf(os.Stdout, "| %s |\n", strings.Join(cells, " | "))
		name = ""
	}
}

func rounded(value float64) string {
	if value < 10 {
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}
