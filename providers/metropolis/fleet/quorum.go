package fleet

import (
	"fmt"
	"slices"
)

// A quorum is the state of the voters at one moment.
type quorum struct{ up, voters int }

// quorumOf counts the voters that are reliable, other than one that is away.
func (w world) quorumOf(voters map[string]bool, away string) (q quorum) {
	for id, votes := range voters {
		if votes {
			q.voters++
		}
		if votes && id != away && w.reliable(id) {
			q.up++
		}
	}
	return q
}

// margin is how many more voters can fail. Below zero there is no majority.
func (q quorum) margin() int { return q.up - (q.voters/2 + 1) }

func (q quorum) String() string { return fmt.Sprintf("%d of %d voters up", q.up, q.voters) }

// quorumNote words the tightest of the moments.
func quorumNote(moments []quorum) string {
	q := slices.MinFunc(moments, func(a, b quorum) int { return a.margin() - b.margin() })
	switch {
	case q.margin() < 0:
		return fmt.Sprintf("quorum: lost for a while, with %v", q)
	case q.margin() == 0:
		return fmt.Sprintf("quorum: the smallest margin is 0, with %v: no other member may fail then", q)
	}
	return fmt.Sprintf("quorum: the smallest margin is %d, with %v", q.margin(), q)
}
