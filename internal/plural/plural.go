// Package plural counts things in English.
package plural

import "fmt"

// Of gives "1 tool" or "2 tools".
func Of(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
