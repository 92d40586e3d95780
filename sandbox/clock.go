package sandbox

import (
	"container/heap"
	"context"
	"time"
)

// clock runs the cluster's future. All of it hangs on one timer, and nothing ticks while the cluster is idle.
type clock struct {
	ahead  time.Duration
	events events
	serial uint64
	timer  *time.Timer
}

type event struct {
	at     time.Time
	serial uint64
	run    func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	if order := e[i].at.Compare(e[j].at); order != 0 {
		return order < 0
	}
	return e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

func (s *Sandbox) now() time.Time { return time.Now().Add(s.clock.ahead) }

// after runs f under the lock once d has passed, and never before its caller returns.
func (s *Sandbox) after(d time.Duration, f func()) {
	if s.instant {
		d = 0
	}
	s.clock.serial++
	heap.Push(&s.clock.events, event{s.now().Add(d), s.clock.serial, f})
}

// runEvents moves the clock forward by d and runs what falls due, each event at its own time.
func (s *Sandbox) runEvents(d time.Duration) {
	c := &s.clock
	ahead := c.ahead + d
	for len(c.events) > 0 && time.Until(c.events[0].at) <= ahead {
		next := heap.Pop(&c.events).(event)
		c.ahead = max(c.ahead, time.Until(next.at))
		next.run()
	}
	c.ahead = ahead
}

// instantly runs f and all that follows from it without the usual delays.
func (s *Sandbox) instantly(f func()) {
	s.instant = true
	f()
	s.runEvents(0)
	s.instant = false
}

// change runs f under the lock, then whatever is due, and wakes those who wait.
func (s *Sandbox) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.runEvents(0)
	s.revision++
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	c := &s.clock
	if len(c.events) == 0 || s.ctx.Err() != nil {
		return
	}
	wait := c.events[0].at.Sub(s.now())
	if c.timer == nil {
		c.timer = time.AfterFunc(wait, func() { s.change(func() {}) })
	} else {
		c.timer.Reset(wait)
	}
}

// try is change for work that can be refused.
func (s *Sandbox) try(f func() error) (err error) {
	s.change(func() { err = f() })
	return err
}

// locked returns what f computes under the lock.
func locked[T any](s *Sandbox, f func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f()
}

// await blocks until done, which runs under the lock after each change, is true.
func (s *Sandbox) await(ctx context.Context, done func() bool) error {
	for {
		changed := locked(s, func() chan struct{} {
			if done() {
				return nil
			}
			if s.changed == nil {
				s.changed = make(chan struct{})
			}
			return s.changed
		})
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Advance moves the cluster's clock forward. When it returns, all that was due has happened.
// Running nodes keep beating meanwhile.
func (s *Sandbox) Advance(d time.Duration) { s.change(func() { s.runEvents(max(0, d)) }) }
