package entities

import (
	"fmt"
	"strings"
	"time"
)

// ParseTimeout reads how long a unit may wait.
func ParseTimeout(given string) (time.Duration, error) {
	timeout, err := time.ParseDuration(strings.TrimSpace(given))
	if err != nil || timeout < time.Second {
		return 0, fmt.Errorf("%q must be at least a second, with its unit, such as 90s or 10m", given)
	}
	return timeout, nil
}
