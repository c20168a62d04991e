// Package tarry describes cache entries.
package tarry

// Rule is the retention of one key.
type Rule struct {
	Key    string
	Millis int
}

// Keep retains key for ttl seconds.
func Keep(key string, ttl int) Rule { return Rule{key, ttl * 1000} }
