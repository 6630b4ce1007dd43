package console

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/toolweir/toolweir/internal/store"
)

// pageSize bounds every list, so that a page costs the same however much is stored.
const pageSize = 50

// link gives a page's address with query, less its toast, and with the named
// parameters replaced. An empty value removes one.
func link(page string, query url.Values, pairs ...string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	changed.Del("done")
	for pair := range slices.Chunk(pairs, 2) {
		if changed.Set(pair[0], pair[1]); pair[1] == "" {
			changed.Del(pair[0])
		}
	}
	if len(changed) == 0 {
		return page
	}
	return page + "?" + changed.Encode()
}

// pager leads through a list. Each link is empty if there is nothing that way.
type pager struct{ First, Next string }

// paged gives the part of items that the parameter name chooses.
func paged[T any](items []T, query url.Values, name string) (_ []T, p pager) {
	from := int(min(number(query.Get(name)), int64(len(items))))
	to := min(from+pageSize, len(items))
	if from > 0 {
		p.First = link("", query, name, "0")
	}
	if to < len(items) {
		p.Next = link("", query, name, fmt.Sprint(to))
	}
	return items[from:to], p
}

// newest gives one page of the log, newest first.
func (c *console) newest(ctx context.Context, f store.Filter, query url.Values) (records []record, p pager, _ error) {
	if f.Before = number(query.Get("before")); f.Before > 0 {
		p.First = link("", query, "before", "0")
	}
	found, err := c.sees.newest(ctx, f, pageSize+1)
	if len(found) > pageSize {
		found = found[1:]
		p.Next = link("", query, "before", fmt.Sprint(found[0].ID))
	}
	for _, l := range slices.Backward(found) {
		records = append(records, record{Logged: l})
	}
	return records, p, err
}
