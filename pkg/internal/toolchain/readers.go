package toolchain

import (
	"cmp"
	"context"
	"iter"
	"slices"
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
		var pin Engine
		if r.Version != "" || (!t.has(kind) && !t.has(kind.other())) {
			var err error
			pin, err = t.Choose(ctx, Request{Kind: kind, Version: r.Version})
			if !yield(pin, err) {
				return
			}
		}
		usable := r.Version != "" || pin.Path != ""
		var failures []error
		for _, k := range []Kind{kind, kind.other()} {
			for e, err := range t.readersOf(ctx, k, pin) {
				if err != nil {
					failures = append(failures, err)
					continue
				}
				usable = usable || e.Version != nil
				if !yield(e, nil) {
					return
				}
			}
		}
		if err := ctx.Err(); err != nil {
			yield(Engine{}, err)
		} else if !usable && len(failures) > 0 {
			yield(Engine{}, failures[0])
		}
	}
}

// readersOf yields the default engine of a kind and then those newer than it.
// If the pin is of that kind, it stands for the default and is not repeated.
func (t *Toolchain) readersOf(ctx context.Context, kind Kind, pin Engine) iter.Seq2[Engine, error] {
	return func(yield func(Engine, error) bool) {
		tried := Engine{}
		if pin.Kind == kind {
			tried = pin
		}
		var rest []Engine
		if standard, found := t.onPath(kind); found && standard.Path != pin.Path {
			blind := tried.Path == "" && (standard.Version == nil || kind.supports(standard.Version))
			if blind && !yield(standard, nil) {
				return
			}
			standard, err := t.identify(ctx, standard)
			if err == nil && !kind.supports(standard.Version) {
				err = tooOld(kind, standard.String(), []string{standard.Path})
			}
			switch {
			case err != nil:
				if !yield(Engine{}, err) {
					return
				}
			case blind:
				tried = standard
			default:
				rest = append(rest, standard)
			}
		}
		rest = append(rest, t.installed(kind)...)
		slices.SortStableFunc(rest, func(a, b Engine) int { return b.Version.Compare(a.Version) })
		rest = slices.CompactFunc(rest, func(a, b Engine) bool { return a.Version.Equal(b.Version) })
		for i, e := range rest {
			if tried.Version != nil && !e.Version.GreaterThan(tried.Version) {
				return
			}
			if !kind.supports(e.Version) {
				if i == 0 {
					yield(Engine{}, tooOld(kind, e.String(), []string{e.Path}))
				}
				return
			}
			if !yield(e.because(cmp.Or(e.Reason, "installed")), nil) {
				return
			}
		}
	}
}
