package toolchain

import (
	"cmp"
	"context"
	"iter"
)

// Readers yields engines for reading a state without a module, best first: the
// pinned or default one, newer ones of its kind, then the other kind's. The
// caller stops at the first that can read the state, and nothing is run or
// downloaded for those after it.
//
// An error comes first when the pinned engine cannot be had, and the caller may
// go on to the installed ones. Any other error comes last, and only if it is the
// reason that there was no engine to try.
func (t *Toolchain) Readers(ctx context.Context, r Request) iter.Seq2[Engine, error] {
	return func(yield func(Engine, error) bool) {
		kind := r.Kind
		if kind == "" {
			kind = t.defaultKind()
		}
		// first holds the engine of each kind that was tried before the others.
		first := map[Kind]Engine{}
		usable := r.Version != ""
		if r.Version != "" || (!t.has(kind) && !t.has(kind.other())) {
			chosen, err := t.Choose(ctx, Request{Kind: kind, Version: r.Version})
			if !yield(chosen, err) {
				return
			}
			first[kind] = chosen
		}
		var failure error
		for _, k := range []Kind{kind, kind.other()} {
			// Asking for its version costs a run, so the default engine is tried without.
			standard, found := t.onPath(k)
			if found && first[k].Path == "" && (standard.Version == nil || k.supports(standard.Version)) {
				if !yield(standard, nil) {
					return
				}
				first[k] = standard
			}
			engines, err := t.supported(ctx, k)
			failure = cmp.Or(failure, err)
			usable = usable || len(engines) > 0
			for _, e := range newerThan(first[k], engines) {
				if !yield(e, nil) {
					return
				}
			}
		}
		if usable {
			failure = nil
		}
		if err := cmp.Or(ctx.Err(), failure); err != nil {
			yield(Engine{}, err)
		}
	}
}

// supported returns the default and installed engines that the resource can
// drive, newest first. The error says what is wrong with one that is left out.
func (t *Toolchain) supported(ctx context.Context, kind Kind) (engines []Engine, err error) {
	if standard, found := t.onPath(kind); found {
		standard, err = t.identify(ctx, standard)
		if err == nil {
			engines = append(engines, standard)
		}
	}
	engines = newestFirst(append(engines, t.installed(kind)...))
	for i, e := range engines {
		if !kind.supports(e.Version) {
			return engines[:i], cmp.Or(err, tooOld(kind, e.String(), []string{e.Path}))
		}
	}
	return engines, err
}

// newerThan cuts engines, which are newest first, where it reaches tried. That
// one may lack a version, and is then known by its path.
func newerThan(tried Engine, engines []Engine) []Engine {
	for i, e := range engines {
		if e.Path == tried.Path || (tried.Version != nil && e.Version.LessThanOrEqual(tried.Version)) {
			return engines[:i]
		}
	}
	return engines
}
