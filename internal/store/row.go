package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/gateway"
)

// The verdicts of records that are no decision of a gateway's.
const (
	// Alert is the Action, and the Verdict, of an alert.
	Alert = "alert"
	// User is the Verdict of something that a person did.
	User = "user"
)

// maxColumn keeps an indexed column within what PostgreSQL can index.
const maxColumn = 1 << 10

const selectRows = `SELECT r.id, at, task, owner, source, tool, action, verdict, digest, hash, body FROM records r `

// Logged is a record with its place in the log. Ids rise by one, in the order of commits.
type Logged struct {
	ID int64 `json:"id"`
	gateway.Record
}

// row is a record as it is stored.
type row struct {
	id, at                                             int64
	task, owner, source, tool, action, verdict, digest string
	hash                                               []byte
	body                                               string

	// These are only for writing.
	rules  []string
	counts Counts
	// keep says that the row stays in the queue if its write fails.
	keep bool
}

func newRow(r gateway.Record) (*row, error) {
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	w := &row{
		at: r.Time.UnixNano(), task: column(r.Task), owner: column(r.Owner), source: column(r.Source),
		tool: column(r.Tool), action: column(r.Action), verdict: column(r.Verdict), digest: column(r.Digest),
		rules: Rules(r), counts: count(r),
	}
	r.Time, r.Task, r.Owner, r.Source, r.Tool, r.Action, r.Verdict, r.Digest = time.Time{}, "", "", "", "", "", "", ""
	body, err := json.Marshal(&r, json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	w.body = string(body)
	return w, err
}

// column makes text fit for an indexed column. One row that the database
// refused would hold up every row behind it.
func column(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s[:min(len(s), maxColumn)], "?"), "\x00", "?")
}

// Rules gives the rules that a record cites, once each: reasons, then findings.
func Rules(r gateway.Record) (ids []string) {
	add := func(id string) {
		if id = column(id); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, reason := range r.Reasons {
		add(reason.Rule)
	}
	for _, f := range r.Findings {
		add(f.Rule)
	}
	return ids
}

func (w *row) size() int {
	const overhead = 256
	return overhead + len(w.task) + len(w.owner) + len(w.source) + len(w.tool) + len(w.body)
}

// link gives the row's hash, which covers every column and the hash before it.
func (w *row) link(previous []byte) []byte {
	text := append(make([]byte, 0, 1024), previous...)
	text = binary.BigEndian.AppendUint64(text, uint64(w.id))
	text = binary.BigEndian.AppendUint64(text, uint64(w.at))
	for _, s := range [...]string{w.task, w.owner, w.source, w.tool, w.action, w.verdict, w.digest, w.body} {
		text = append(binary.BigEndian.AppendUint32(text, uint32(len(s))), s...)
	}
	sum := sha256.Sum256(text)
	return sum[:]
}

func (w *row) scan(rows *sql.Rows) error {
	return rows.Scan(&w.id, &w.at, &w.task, &w.owner, &w.source, &w.tool, &w.action, &w.verdict, &w.digest, &w.hash, &w.body)
}

// logged gives what it can of a damaged row, which must not hide the rest of the log.
func (w *row) logged() Logged {
	l := Logged{ID: w.id}
	if err := json.Unmarshal([]byte(w.body), &l.Record); err != nil {
		l.Record = gateway.Record{Note: "this record is damaged: run toolweir log verify"}
	}
	l.Time, l.Task, l.Owner, l.Source = time.Unix(0, w.at), w.task, w.owner, w.source
	l.Tool, l.Action, l.Verdict, l.Digest = w.tool, w.action, w.verdict, w.digest
	return l
}
