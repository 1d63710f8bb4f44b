// Package setting lets the package that owns a setting say which one is wrong,
// so that the loader can add the file and line, the variable or the flag that
// gave it.
package setting

import (
	"errors"
	"fmt"
)

// Error is a wrong value under Key, a dotted path from the struct that was
// validated.
type Error struct {
	Key     string
	Problem string
}

func (e *Error) Error() string { return e.Key + ": " + e.Problem }

// Errorf reports a wrong setting. The message should end with the remedy.
func Errorf(key, format string, args ...any) error {
	return &Error{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// Under moves err into a section. It returns nil for nil.
func Under(section string, err error) error {
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*Error](err); ok {
		return &Error{Key: section + "." + wrong.Key, Problem: wrong.Problem}
	}
	return &Error{Key: section, Problem: err.Error()}
}
