package config

import (
	"cmp"
	"fmt"
	"time"
)

// Log bounds the log of decisions.
type Log struct {
	Retention  time.Duration `yaml:"retention" doc:"How long records are kept. The default is 90d."`
	MaxRecords int           `yaml:"max_records" doc:"The most records that are kept. The default is 5000000."`
}

// WithDefaults fills in what is not set.
func (l Log) WithDefaults() Log {
	return Log{Retention: cmp.Or(l.Retention, 90*24*time.Hour), MaxRecords: cmp.Or(l.MaxRecords, 5_000_000)}
}

// ParseMoment reads a time in the log: how long before now it was, written as in
// the config, or a date with or without a time, which is local unless it says otherwise.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	if ago, err := ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not an age, such as 10m, 12h or 7d, or a time, such as 2026-03-01 or 2026-03-01T14:30", text)
}
