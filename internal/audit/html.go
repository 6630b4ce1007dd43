package audit

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/internal/rules"
)

//go:embed report.html
var pageTemplate string

// WriteHTML writes the report as one page that loads nothing and runs nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{"plural": plural.Of}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	view := struct {
		*Report
		Faults, Notes []Finding
	}{Report: r}
	for _, f := range r.Findings {
		if f.Severity > rules.Low {
			view.Faults = append(view.Faults, f)
		} else {
			view.Notes = append(view.Notes, f)
		}
	}
	return page.Execute(w, view)
}
