package resource

import "strings"

// warnOfHazards speaks of settings that are valid, but leave the environment
// less safe than the user may think. The engine must have been chosen.
func (p *put) warnOfHazards() {
	if setting := definition(p.Settings).MissingLock(p.env, p.engine); setting != "" {
		p.log.Warnf("the %s backend has no locking, so two puts at once can lose resources from the state. Set %s in `backend_config`.",
			p.BackendType, setting)
	}
	// An empty params.protect is how a put lifts the protection on purpose.
	if dropped := p.guards().Unprotected(p.SourceProtect()); len(p.Protect) > 0 && len(dropped) > 0 {
		p.log.Warnf("`params.protect` replaces `source.protect`, so this put does not protect %s. Repeat in `params.protect` what should stay protected.",
			strings.Join(dropped, ", "))
	}
}
