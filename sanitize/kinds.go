package sanitize

// Kinds is a set of the things that [Clean] defuses.
type Kinds uint16

// What [Clean] defuses.
const (
	Invisible     Kinds = 1 << iota // zero-width and control characters, and bytes that are not UTF-8
	Tags                            // Unicode tag characters outside a flag
	Bidi                            // controls that make text read in another order
	Escapes                         // terminal escape sequences
	Fence                           // a forged untrusted_content tag
	TemplateToken                   // a chat-template token
	HiddenHTML                      // text that a page's markup or style hides
	RemoteImage                     // an image that a client would fetch to show
)

// Has reports whether k holds any of other.
func (k Kinds) Has(other Kinds) bool { return k&other != 0 }
