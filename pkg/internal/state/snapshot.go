// Package state models a state snapshot: its identity, outputs, resources and
// provider addresses. It does no I/O.
package state

import (
	"maps"
	"slices"
	"time"
)

// Depth says how much of a state is needed.
type Depth int

// Each depth includes the ones before it.
const (
	Head    Depth = iota // engine version, serial and lineage
	Outputs              // and the outputs
	Whole                // and the resources
)

// Snapshot is a state at one serial. A nil *Snapshot means that there is no state.
type Snapshot struct {
	EngineVersion string
	Serial        uint64
	Lineage       string
	Outputs       map[string]Output
	Resources     []Resource
	// Blank marks the state of a workspace that was created and never applied. Only a reading of the Head sets it.
	Blank bool
	// Modified is set only for a state in a `storage` bucket, whose versions are times.
	Modified time.Time

	sensitiveAttributes []string
}

// Resource is a resource or a data source.
type Resource struct {
	Address   string
	Type      string
	Managed   bool
	Provider  Provider
	Instances []Instance
}

// Instance is one object of a resource, without its attributes.
type Instance struct {
	Address string
	Deposed string
	ID      string
	// Tainted marks an object whose creation failed part of the way.
	Tainted bool
}

// Empty reports whether a whole snapshot records nothing.
func (s *Snapshot) Empty() bool { return s == nil || len(s.Outputs) == 0 && len(s.Instances()) == 0 }

// Instances returns the objects of all managed resources.
func (s *Snapshot) Instances() map[Instance]bool {
	all := map[Instance]bool{}
	if s == nil {
		return all
	}
	for _, resource := range s.Resources {
		for _, instance := range resource.Instances {
			if resource.Managed {
				all[instance] = true
			}
		}
	}
	return all
}

// Addresses returns the addresses of the current objects.
func (s *Snapshot) Addresses() map[string]bool {
	all := map[string]bool{}
	for instance := range s.Instances() {
		if instance.Deposed == "" {
			all[instance.Address] = true
		}
	}
	return all
}

// Contents returns the names of the outputs and the types of the resources.
func (s *Snapshot) Contents() (outputs, types []string) {
	if s == nil {
		return nil, nil
	}
	for _, resource := range s.Resources {
		types = append(types, resource.Type)
	}
	return slices.Sorted(maps.Keys(s.Outputs)), types
}
