// Package tarry describes cache entries.
package tarry

// Rule is the retention of one key.
type Rule struct {
	Key    string
	Millis int
}

// Retain returns the rule for key.
func Retain(ttl int, key string) Rule { return Rule{key, ttl} }
