package httpserve

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"

	"github.com/toolweir/toolweir/internal/audit"
	"github.com/toolweir/toolweir/internal/scan"
	"github.com/toolweir/toolweir/internal/textfile"
)

const jsonLines = "application/x-ndjson"

// scanRows judges one row, or JSON Lines of them, as toolweir scan --jsonl does.
func scanRows(w http.ResponseWriter, r *http.Request, _ *tenant, body []byte) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == jsonLines || kind == "application/jsonl" {
		// Each bad row is reported on its own line, and a failed write leaves nobody to tell.
		_, _ = scan.Lines(r.Context(), bytes.NewReader(body), begin(w, http.StatusOK, jsonLines), func(error) {})
		return
	}
	verdict, err := scan.Row(textfile.Decode(body))
	status := http.StatusOK
	if err != nil {
		status = http.StatusBadRequest
	}
	_, _ = begin(w, status, "application/json").Write(append(verdict.AppendJSON(nil, err), '\n'))
}

// auditManifests audits the definitions in the body. It fetches and starts nothing.
func (s *Server) auditManifests(w http.ResponseWriter, r *http.Request, _ *tenant, body []byte) {
	exceptions, err := s.options.Exceptions(r.Context())
	if err != nil {
		retryLater(w, http.StatusServiceUnavailable, "the exceptions cannot be read, because the store does not answer")
		return
	}
	report, err := audit.Manifests(cmp.Or(r.URL.Query().Get("source"), "request"), textfile.Decode(body), exceptions)
	if err != nil {
		refuse(w, http.StatusBadRequest, "the body cannot be audited: "+err.Error())
		return
	}
	_ = report.WriteJSON(begin(w, http.StatusOK, "application/json"))
}
