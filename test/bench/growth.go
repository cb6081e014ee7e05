package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"terraform-resource/test/harness"
)

// growthCase is measured at its usual size and at ten times that.
type growthCase struct {
	name  string
	usual int
	at    func(size int) benchCase
}

var growthCases = []growthCase{
	{"secrets", 1000, func(size int) benchCase { return masking(size, 1000) }},
	{"log lines", 10_000, func(size int) benchCase { return masking(100, size) }},
	{"secrets and log lines", 1000, func(size int) benchCase { return masking(size, size) }},
	{"variables, half undeclared", 200, variables},
	{"MB of one output: put", 5, largeOutput(noOp, "sensitive = false")},
	{"MB of one output: get", 5, largeOutput(get, "sensitive = false")},
	{"MB of one sensitive output: put", 5, largeOutput(noOp, "sensitive = true")},
	{"MB of one sensitive output: get", 5, largeOutput(get, "sensitive = true")},
	{"MB of one output: put with storage", 5, inStorage},
	{"MB of one output: put that changes it", 5, changedOutput},
	{"MB of one sensitive object: put", 5, sensitiveObject},
	{"MB of one sensitive list: put", 5, sensitiveList},
}

// masking returns a put with one sensitive list, whose provisioner prints lines.
func masking(secrets, lines int) benchCase {
	var list []string
	for i := range secrets {
		list = append(list, fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, i))))
	}
	return benchCase{step: change, varFile: harness.Map{"list": list}, module: small + fmt.Sprintf(`
variable "list" {
  type      = list(string)
  sensitive = true
}
resource "terraform_data" "talker" {
  triggers_replace = var.revision
  provisioner "local-exec" { command = "seq -f 'step %%g of the provisioner has finished' %d" }
}
`, lines)}
}

// variables returns a put in which every other variable is a misspelling of a declared one.
func variables(count int) benchCase {
	c := benchCase{step: noOp, varFile: harness.Map{}, module: small}
	for i := range count / 2 {
		c.module += fmt.Sprintf("variable \"setting_%d\" {}\n", i)
		c.varFile[fmt.Sprintf("setting_%d", i)] = "declared"
		c.varFile[fmt.Sprintf("seting_%d", i)] = "undeclared"
	}
	return c
}

func largeOutput(s step, argument string) func(megabytes int) benchCase {
	return func(megabytes int) benchCase {
		return benchCase{step: s, module: small + fmt.Sprintf(`
output "large" {
  value = join("", [for i in range(%d) : format("%%01000000d", i)])
  %s
}
`, megabytes, argument)}
	}
}

func inStorage(megabytes int) benchCase {
	c := largeOutput(noOp, "sensitive = false")(megabytes)
	c.storage = true
	return c
}

func changedOutput(megabytes int) benchCase {
	return benchCase{step: change, module: small + fmt.Sprintf(`
output "large" { value = join(var.revision, [for i in range(%d) : format("%%01000000d", i)]) }
`, megabytes)}
}

func sensitiveObject(megabytes int) benchCase {
	return benchCase{step: noOp, file: randomLines(megabytes), module: small + `
output "large" {
  value     = { text = file("text") }
  sensitive = true
}
`}
}

func sensitiveList(megabytes int) benchCase {
	return benchCase{step: noOp, file: randomLines(megabytes), module: small + `
output "large" {
  value     = split("\n", file("text"))
  sensitive = true
}
`}
}

// randomLines returns lines of 100 KB that never repeat themselves, since the log keeps equal parts of secrets only once.
func randomLines(megabytes int) string {
	var text strings.Builder
	random := rand.NewChaCha8([32]byte{})
	line := make([]byte, 75_000)
	for range 10 * megabytes {
		_, _ = random.Read(line) // it never fails
		text.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return text.String()
}

// growthFigures are medians: the CPU milliseconds and peak MiB of our own process, and the CPU of all that it started.
type growthFigures struct{ cpu, memory, engineCPU float64 }

func reportGrowth(wanted *regexp.Regexp, rounds int) {
	fmt.Println("\n| Growth | Size | Own CPU ms | × usual | Own MiB | × usual | Engine CPU ms | × usual |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, g := range growthCases {
		if !wanted.MatchString("growth: " + g.name) {
			continue
		}
		usual := measureGrowth(g, g.usual, rounds)
		printGrowth(g.name, g.usual, usual, usual)
		printGrowth("", 10*g.usual, measureGrowth(g, 10*g.usual, rounds), usual)
	}
}

func measureGrowth(g growthCase, size, rounds int) growthFigures {
	c := g.at(size)
	c.name = g.name
	b := newBench(c)
	defer b.close()
	ours := b.contenders()[0]
	b.prepare(ours)
	var cpu, memory, engineCPU []float64
	for range rounds {
		cost := b.once(ours, true)
		cpu = append(cpu, milliseconds(cost.ownCPU))
		memory = append(memory, cost.own)
		engineCPU = append(engineCPU, milliseconds(cost.cpu-cost.ownCPU))
	}
	if c.step == get { // it starts no engine, and what is left is the end of our own process
		engineCPU = []float64{0}
	}
	return growthFigures{median(cpu), median(memory), median(engineCPU)}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func printGrowth(name string, size int, f, usual growthFigures) {
	cells := []string{name, fmt.Sprint(size)}
	for _, pair := range [][2]float64{{f.cpu, usual.cpu}, {f.memory, usual.memory}, {f.engineCPU, usual.engineCPU}} {
		ratio := ""
		if pair[1] > 0 {
			ratio = fmt.Sprintf("%.1f", pair[0]/pair[1])
		}
		cells = append(cells, rounded(pair[0]), ratio)
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}
