package resource

import (
	"context"
	"errors"
	"fmt"
	"io"

	"terraform-resource/pkg/internal/config"
)

// Put plans, applies or destroys an environment. Paths in the request start at dir.
func Put(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
	s, err := begin(ctx, config.Put, request, dir, log)
	defer s.close()
	if err != nil {
		return Response{}, session{step: s}.fail(ctx, err)
	}
	grace, stopGrace := startGrace(ctx)
	defer stopGrace()

	for {
		session, err := newSession(ctx, s, dir, grace)
		if err != nil {
			return Response{}, session.fail(ctx, err)
		}
		session.noteBackendCredentials()
		done, err := session.perform(ctx, s.config.Task())
		switch {
		case errors.Is(err, errNameTaken):
			continue
		case err != nil:
			return Response{}, session.fail(ctx, err)
		case ctx.Err() != nil:
			return Response{}, session.fail(ctx, withEffect(ctx.Err(), done.effect))
		}
		done.Version = session.mark.on(done.Version)
		session.warnOfWhatGetLacks(done.Version)
		s.log.Success("%s", done.verdict)
		return done.Response, nil
	}
}

// success is how a task that worked ends.
type success struct {
	Response
	// verdict is the last line of the log.
	verdict string
	// effect says what has changed, should an abort come before the put can answer.
	effect string
}

func (s session) perform(ctx context.Context, task config.Task) (success, error) {
	switch task := task.(type) {
	case config.Apply:
		return s.apply(ctx, task)
	case config.SavePlan:
		return s.savePlan(ctx, task)
	case config.RunPlan:
		return s.runPlan(ctx, task)
	case config.Drift:
		return s.drift(ctx, task)
	case config.Discard:
		return s.discard(ctx)
	case config.Unlock:
		return s.unlock(ctx, task)
	}
	panic(fmt.Sprintf("unknown task %T", task))
}

// errNameTaken makes Put start again with another random name.
var errNameTaken = errors.New("the generated name is taken")
