package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/store"
)

func (c *console) blocked(ctx context.Context, query url.Values) (_ any, err error) {
	v, f := listView{Kind: query.Get("kind")}, store.Filter{Action: "vet"}
	switch v.Kind {
	case "cut":
		f.Rule = policy.RuleToolCut
	case "withheld":
		f.Rule = policy.RuleToolWithheld
	default:
		v.Kind, f = "", store.Filter{Rule: policy.RuleInjection}
	}
	if v.Records, v.Pager, err = c.newest(ctx, f, query); err != nil {
		return nil, err
	}
	return v, c.noteExcused(ctx, v.Records)
}

func (c *console) noteExcused(ctx context.Context, records []record) error {
	standing, err := c.sees.standing(ctx)
	for i, r := range records {
		records[i].Excusable = c.sees.whole()
		records[i].Excused = slices.ContainsFunc(standing, func(e gateway.Entry) bool {
			return e.Kind == gateway.KindException && e.Subject == r.Digest
		})
	}
	return err
}

// except takes the digest from the record, so that only what was shown can be excused.
func (c *console) except(r *http.Request) (string, error) {
	l, err := c.sees.record(r.Context(), number(r.PostFormValue("id")))
	if err != nil {
		return "", err
	}
	if l.Digest == "" || !c.sees.whole() {
		return "", errStale
	}
	return "excepted", c.user.Except(r.Context(), l, r.PostFormValue("reason"))
}

// scanRow is a row for toolweir scan --jsonl, which ignores all but id, text and tool.
type scanRow struct {
	ID     string         `json:"id"`
	Text   string         `json:"text,omitempty"`
	Tool   jsontext.Value `json:"tool,omitempty"`
	Source string         `json:"source"`
	Rules  []string       `json:"rules"`
}

func (c *console) export(w http.ResponseWriter, r *http.Request) {
	row, err := c.scanRow(r.Context(), number(r.URL.Query().Get("id")))
	if err != nil {
		fail(w, r, err)
		return
	}
	// A definition may have been withheld for just these faults.
	line, err := json.Marshal(row, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil || row.Text == "" && row.Tool == nil {
		render(w, http.StatusNotFound, "failure", frame{Title: "Export", View: notice{"plain", "blocked", "Nothing to export", "The store no longer holds what this record is about."}})
		return
	}
	w.Header().Set("Content-Type", "application/jsonl")
	w.Header().Set("Content-Disposition", `attachment; filename="toolweir-`+row.ID+`.jsonl"`)
	_, _ = w.Write(append(line, '\n')) // the browser has gone
}

// scanRow takes an output from the log, and a definition from its pin.
func (c *console) scanRow(ctx context.Context, id int64) (scanRow, error) {
	l, err := c.sees.record(ctx, id)
	row := scanRow{ID: fmt.Sprint("record-", id), Text: l.Blocked, Source: l.Source, Rules: store.Rules(l.Record)}
	if err != nil || l.Action != "vet" {
		return row, err
	}
	pins, err := c.sees.pins(ctx)
	for _, p := range pins {
		if p.Source == l.Source && p.Tool == l.Tool && p.Pending != nil {
			row.Tool = p.Pending
		} else if p.Source == l.Source && p.Tool == l.Tool && row.Tool == nil {
			row.Tool = p.Latest()
		}
	}
	return row, err
}
