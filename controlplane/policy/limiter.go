package policy

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// RateLimit is at most Calls in any period of length Per.
type RateLimit struct {
	Rule  string
	Calls int
	Per   time.Duration
}

// Limiter counts calls against rate limits. The zero value is ready, and it is safe for concurrent use.
type Limiter struct {
	mutex sync.Mutex
	times map[limitKey][]time.Time // of the calls within the period, oldest first
}

// Counts are kept by the rule's id, so they outlive an edit of the policy.
type limitKey struct{ scope, rule string }

// Take counts a call against all of its limits and returns nil, or against none
// and returns a denial that says when to retry. scope keeps policies apart.
func (l *Limiter) Take(scope string, limits []RateLimit, now time.Time) *Verdict {
	if len(limits) == 0 {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.times == nil {
		l.times = map[limitKey][]time.Time{}
	}
	var reached RateLimit
	var wait time.Duration
	for _, limit := range limits {
		key := limitKey{scope, limit.Rule}
		times := l.times[key]
		for len(times) > 0 && now.Sub(times[0]) >= limit.Per {
			times = times[1:]
		}
		if l.times[key] = times; len(times) >= limit.Calls {
			if until := limit.Per - now.Sub(times[len(times)-limit.Calls]); until > wait {
				reached, wait = limit, until
			}
		}
	}
	if wait > 0 {
		description := fmt.Sprintf("Its rate limit of %d per %s is reached; retry in %s.", reached.Calls, period(reached.Per), period((wait + time.Second - 1).Truncate(time.Second)))
		return refusal(reached.Rule, description, "", "", "", "Wait that long, or ask the user to raise the limit in the policy.")
	}
	for _, limit := range limits {
		key := limitKey{scope, limit.Rule}
		l.times[key] = append(l.times[key], now)
	}
	return nil
}

// period writes 1h0m0s as 1h.
func period(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
