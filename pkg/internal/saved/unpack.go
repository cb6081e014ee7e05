package saved

import (
	"fmt"
	"io"
	"time"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/plan"
)

// Unpacked is a saved plan whose plan file is on disk for the engine.
type Unpacked struct {
	Manifest
	Stored *Plan
	File   string
	// Foreign marks a plan of the predecessor. Its manifest holds only what the plan file tells.
	Foreign bool
}

// Unpack writes the engine's plan file to path. action is that of the put which wants to apply it.
func (s *Plan) Unpack(path string, action config.Action) (Unpacked, error) {
	unpacked := Unpacked{Stored: s, File: path, Foreign: s.Manifest == nil}
	if err := files.Write(path, files.Private, s.WritePlan); err != nil {
		return unpacked, err
	}
	if !unpacked.Foreign {
		unpacked.Manifest = *s.Manifest
		return unpacked, nil
	}

	file, err := files.Open(path)
	if err != nil {
		return unpacked, err
	}
	defer file.Close()
	// The predecessor plans an apply, whatever action it is given, unless TF_CLI_ARGS_plan says otherwise.
	unpacked.Action = string(config.ActionApply)
	if action == config.ActionDestroy && IsDestroy(file, file.Size()) {
		unpacked.Action = string(action)
	}
	unpacked.EngineVersion, _ = EngineVersion(file, file.Size())
	unpacked.Lineage, unpacked.Serial, _ = Prior(file, file.Size())
	return unpacked, nil
}

// Origin says in one sentence where the plan comes from.
func (s *Plan) Origin() string {
	m := s.Manifest
	if m == nil {
		return fmt.Sprintf("Plan %.12s was saved by the predecessor, so its inputs and backend cannot be verified.", s.Checksum)
	}
	maker := "a put outside Concourse"
	if label := m.Build.Label(); label != "" {
		maker = "build " + label
	}
	return fmt.Sprintf("Plan %.12s was made by %s at %s: %s.", s.Checksum, maker, m.Created.UTC().Format(time.RFC3339), m.Summary.Counts())
}

// JSON reads the engine's JSON form of the plan.
func (s *Plan) JSON() io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(s.WriteJSON(w)) }()
	return r
}

// Summarize reads the JSON form, which says more than the summary that a manifest keeps.
func (s *Plan) Summarize() (plan.Summary, error) {
	planJSON := s.JSON()
	defer planJSON.Close()
	return plan.Summarize(planJSON)
}
