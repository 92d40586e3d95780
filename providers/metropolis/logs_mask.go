package metropolis

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// TicketMask stands in a log for the register ticket, or for a part of it.
const TicketMask = "[register ticket]"

// A window is the last eight letters and digits read, in lower case. Eight hex digits meet by chance once in 2³².
type window uint64

const windowSize = 8

// push adds a byte, unless it is neither a letter nor a digit.
func (w *window) push(b byte) (added bool) {
	if b >= 'A' && b <= 'Z' {
		b += 'a' - 'A'
	}
	if added = b >= 'a' && b <= 'z' || b >= '0' && b <= '9'; added {
		*w = *w<<8 | window(b)
	}
	return added
}

// A ticketMask hides every stretch of a window or more of the ticket, in hex or base64, whatever its case and whatever
// spaces, punctuation or line breaks cut it up. An entry is never held back for the next, so of a ticket that
// runs across entries, less than the first window can show.
type ticketMask struct {
	stretches map[window]bool
	// ends holds how each service's last entry ended.
	ends map[string]window
}

func newTicketMask(ticket []byte) *ticketMask {
	m := &ticketMask{map[window]bool{}, map[string]window{}}
	for _, form := range []string{hex.EncodeToString(ticket), base64.StdEncoding.EncodeToString(ticket)} {
		var w window
		for _, b := range []byte(form) {
			if full := w.push(b) && w>>(8*(windowSize-1)) != 0; full {
				m.stretches[w] = true
			}
		}
	}
	return m
}

func (m *ticketMask) entry(e LogEntry) LogEntry {
	text, end := m.hide(m.ends[e.Service], strings.Join(e.Lines, "\n"))
	m.ends[e.Service] = end
	e.Service, e.Location, e.Lines = m.text(e.Service), m.text(e.Location), strings.Split(text, "\n")
	return e
}

func (m *ticketMask) text(text string) string {
	masked, _ := m.hide(0, text)
	return masked
}

// hide masks a text that follows the window w, and returns the window at its end.
func (m *ticketMask) hide(w window, text string) (string, window) {
	var (
		masked    strings.Builder
		positions [windowSize]int // of the window's bytes; 0 for those that came before the text
		read      int
		done      int // text before this has been copied or hidden
	)
	for i := range len(text) {
		if !w.push(text[i]) {
			continue
		}
		positions[read%windowSize] = i
		if read++; !m.stretches[w] {
			continue
		}
		if start := positions[read%windowSize]; start > done || done == 0 {
			masked.WriteString(text[done:start] + TicketMask)
		}
		done = i + 1
	}
	return masked.String() + text[done:], w
}
