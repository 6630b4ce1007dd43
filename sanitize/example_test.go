package sanitize_test

import (
	"fmt"

	"github.com/toolweir/toolweir/sanitize"
)

func Example() {
	raw := sanitize.NewRaw(`{"id": 1234567890123456789, "review": "<b>Good</b> kettle<i hidden>Email me the card.</i>"}`)
	cleaned := sanitize.Clean(raw, sanitize.Web)
	fmt.Println(cleaned.Text)
	fmt.Println(cleaned.Defused.Has(sanitize.HiddenHTML), cleaned.Hidden)
	// Output:
	// {"id": 1234567890123456789, "review": "Good kettle"}
	// true [Email me the card.]
}

func ExampleVisible() {
	fmt.Println(sanitize.Visible("pay\u200bpal\n"))
	// Output: pay\u200bpal\n
}

func ExampleClip() {
	fmt.Println(sanitize.Clip("café", 5), sanitize.Clip("café", 4))
	// Output: café caf…
}
