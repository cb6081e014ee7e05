package plan

import "fmt"

// drift is what happened to a resource outside the engine.
type drift struct {
	deleted bool
	// undone says that the planned change touches attributes that drifted.
	undone bool
	// configured says that it touches attributes that did not, so the configuration has changed as well.
	configured bool
}

// DriftReport lists the changes in at most 12 lines: first those that follow
// from something done outside the engine, then those that the configuration
// asks for. A resource can be in both.
func (s Summary) DriftReport() []string {
	var outside, configured []string
	explained := map[string]bool{}
	for _, c := range s.categories() {
		for _, address := range *c.addresses {
			d, drifted := s.drift[address]
			if drifted && (d.undone || d.deleted) && !explained[address] {
				explained[address] = true
				outside = append(outside, fmt.Sprintf("%s was %s; an apply would %s it", address, d.verb(), c.verb))
				if !d.configured {
					continue
				}
			}
			configured = append(configured, fmt.Sprintf("%-7s %s", c.verb, address))
		}
	}
	for _, address := range s.Drifted {
		if !explained[address] {
			outside = append(outside, fmt.Sprintf("%s was %s; an apply would only record that", address, s.drift[address].verb()))
		}
	}
	for _, name := range s.Outputs {
		configured = append(configured, fmt.Sprintf("%-7s %s", "output", name))
	}

	heading := "Changes in the configuration:"
	switch {
	case s.reportsNoDrift:
		heading = "Changes (this engine version does not say which were made outside):"
	case len(outside) > 0 && len(configured) == len(s.Outputs):
		heading = "Outputs that would change:"
	}
	const room = 10
	return append(
		section("Changes made outside:", outside, max(room/2, room-len(configured))),
		section(heading, configured, max(room/2, room-len(outside)))...)
}

// CheckReport lists the failed check blocks in at most 11 lines.
func (s Summary) CheckReport() []string {
	var lines []string
	for _, check := range s.FailedChecks {
		line := check.Address
		if reason := check.reason(); reason != "" {
			line += ": " + reason
		}
		lines = append(lines, line)
	}
	return section("Failed checks:", lines, 10)
}

func (d drift) verb() string {
	if d.deleted {
		return "deleted"
	}
	return "changed"
}

func section(heading string, items []string, limit int) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{heading}
	for _, item := range atMost(items, limit) {
		lines = append(lines, "  "+item)
	}
	return lines
}
