package saved

import (
	"fmt"
	"net/url"
)

// Label names the build as Concourse does. It is empty for a put outside Concourse.
func (b Build) Label() string {
	if b.Job == "" {
		return b.ID
	}
	return fmt.Sprintf("%s/%s/%s #%s", b.Team, b.Pipeline, b.Job, b.Name)
}

// Link returns the address of the build's page, or "". It goes by the build's id,
// since the names alone would not lead into an instanced pipeline.
func (b Build) Link() string {
	concourse, err := url.Parse(b.URL)
	if err != nil || b.ID == "" || concourse.Scheme != "https" && concourse.Scheme != "http" {
		return ""
	}
	concourse.User = nil
	return concourse.JoinPath("builds", url.PathEscape(b.ID)).String()
}
