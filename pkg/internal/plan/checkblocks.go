package plan

import (
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// FailedCheck is one of the module's `check` blocks that failed while planning.
type FailedCheck struct {
	Address string `json:"address"`
	// Messages are the engine's, which withholds any that is made from a sensitive value.
	Messages []string `json:"messages"`
}

// readCheck reads the results of one block, which has an instance in each instance of its module.
// Conditions of other kinds fail the plan itself, and a result that waits for the apply is no failure.
func (z *summarizer) readCheck() error {
	z.in.KeepLongStrings = true
	defer func() { z.in.KeepLongStrings = false }()
	var block tfjson.CheckResultStatic
	if err := z.in.Decode(&block); err != nil || block.Address.Kind != tfjson.CheckKindCheckBlock {
		return err
	}
	for _, instance := range block.Instances {
		if instance.Status != tfjson.CheckStatusFail && instance.Status != tfjson.CheckStatusError {
			continue
		}
		failed := FailedCheck{Address: instance.Address.ToDisplay, Messages: []string{}}
		for _, problem := range instance.Problems {
			if problem.Message != "" {
				failed.Messages = append(failed.Messages, problem.Message)
			}
		}
		z.summary.FailedChecks = append(z.summary.FailedChecks, failed)
	}
	return nil
}

func (c FailedCheck) masked(mask func(string) string) FailedCheck {
	messages := slices.Clone(c.Messages)
	for i, message := range messages {
		messages[i] = mask(message)
	}
	return FailedCheck{Address: mask(c.Address), Messages: messages}
}

// reason is all the messages on one line.
func (c FailedCheck) reason() string {
	return strings.Join(strings.Fields(strings.Join(c.Messages, " ")), " ")
}
