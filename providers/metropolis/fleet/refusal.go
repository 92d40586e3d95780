package fleet

import (
	"errors"
	"fmt"
)

// A Refusal is a planner's judgement that a change must not be made, as opposed to a failure to observe.
type Refusal struct{ error }

// refusals gathers the reasons for a Refusal.
type refusals struct {
	reasons []error
	more    int
}

const mostReasons = 20

func (r *refusals) refuse(format string, args ...any) {
	if len(r.reasons) < mostReasons {
		r.reasons = append(r.reasons, fmt.Errorf(format, args...))
	} else {
		r.more++
	}
}

// refuseAiling words the node's ailment into the format's second verb, and spares that work once the list is full.
func (r *refusals) refuseAiling(w world, format, id string) {
	if len(r.reasons) < mostReasons {
		r.refuse(format, id, w.ailment(id))
	} else {
		r.more++
	}
}

func (r *refusals) err() error {
	switch {
	case r.reasons == nil:
		return nil
	case r.more > 0:
		return Refusal{fmt.Errorf("%w\nand %d more", errors.Join(r.reasons...), r.more)}
	}
	return Refusal{errors.Join(r.reasons...)}
}
