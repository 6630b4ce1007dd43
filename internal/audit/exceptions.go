package audit

import (
	"cmp"
	"context"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

// Exceptions are the findings that the user has judged harmless.
type Exceptions struct {
	Configured []gateway.Exception
	// Allowed holds the reasons given to toolweir allow or the console, by digest.
	Allowed map[string]string
}

// Allowed reads the exceptions that a store holds.
func Allowed(ctx context.Context, s gateway.Store) (map[string]string, error) {
	standing, err := gateway.Control{Store: s}.Standing(ctx)
	allowed := map[string]string{}
	for _, e := range standing {
		if e.Kind == gateway.KindException {
			allowed[e.Subject] = e.Value
		}
	}
	return allowed, err
}

// reason gives the user's reason for silencing a finding, or "".
func (x Exceptions) reason(source, tool, rule string) string {
	for _, e := range x.Configured {
		if e.Tool == tool && e.Rule == rule && (e.Source == source || isOriginOf(e.Source, source)) {
			return cmp.Or(e.Reason, "No reason was given.")
		}
	}
	if why, ok := x.Allowed[gateway.Exception{Source: source, Tool: tool, Rule: rule}.Digest()]; ok {
		return "Allowed in the gateway: " + sanitize.Visible(why)
	}
	return ""
}

// isOriginOf serves a server that is audited by URL: the config keeps only the
// origin of an exception's address.
func isOriginOf(origin, source string) bool {
	o, err := origins.Parse(source)
	return err == nil && o.String() == origin
}
