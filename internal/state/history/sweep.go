package history

import "time"

const sweptKey = "swept"

// Swept returns the time up to which silent jobs have been counted, or zero.
func (h *History) Swept() (time.Time, error) {
	t, err := get[time.Time](h, sweptKey)
	if t == nil {
		return time.Time{}, err
	}
	return *t, nil
}

// SetSwept notes that time.
func (h *History) SetSwept(t time.Time) error { return h.put(sweptKey, t) }
