package gateway

import (
	"context"
	"time"

	"github.com/toolweir/toolweir/internal/rules"
)

// Store keeps the log, and the entries that gateways, commands and the console
// share. After any error the gateway refuses what it was about to do.
type Store interface {
	// Log appends a record. With durable, it is on disk when Log returns.
	// Without, Log may queue it, but must fail while the queue cannot be written.
	Log(ctx context.Context, r Record, durable bool) error

	// Put writes entries, all or none, replacing those with the same key.
	Put(ctx context.Context, entries ...Entry) error
	// Entries gives the live entries of every scope that starts with prefix.
	Entries(ctx context.Context, prefix string) ([]Entry, error)
	// Changes gives the entries put after a position, deleted ones too, oldest
	// first, and the new position. A negative since gives the position alone.
	// It is on the path of every call, and usually gives nothing.
	Changes(ctx context.Context, since int64) ([]Entry, int64, error)
}

// Entry is one stored fact, such as a grant, a pin or a mark of taint. Its key
// is Scope, Kind, Source and Subject. Every field is valid UTF-8 without NUL.
type Entry struct {
	// Scope ends in "/". Those of tasks are "task/ID/".
	Scope   string    `json:"scope"`
	Kind    Kind      `json:"kind"`
	Source  string    `json:"source"`
	Subject string    `json:"subject"`
	Value   string    `json:"value"`
	Time    time.Time `json:"time"`
	// Deleted marks an entry that has been withdrawn.
	Deleted bool `json:"-"`
}

// Kind says what an Entry's Source, Subject and Value mean.
type Kind string

// Finding is something that a detector saw.
type Finding = rules.Finding

// Record is one decision in the log. Secrets in it are already redacted, but
// Tool, Arguments, Blocked, Note and evidence may hold a source's raw text.
type Record struct {
	Time time.Time `json:"time"`
	Task string    `json:"task"`
	// Owner is the credential that the task belongs to, or "" on stdio.
	Owner string `json:"owner,omitempty"`
	// Action is "call", "result", "open", "request", "load", "read", "list", "close", "vet",
	// "alert", or "question" for one that a server put to the user.
	// What a person did has the Verdict "user", and an Action such as "approve" or "pause".
	// A write has a "call" record before it is sent, and a "result" record after.
	Action string `json:"action"`
	Source string `json:"source,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Effect is "read", "write" or "consequential".
	Effect    string `json:"effect,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	// Verdict is what happened: "allow" or "deny". Answer is the user's, if they
	// were asked. In report mode, Would is the verdict that was not enforced.
	Verdict string `json:"verdict"`
	Answer  string `json:"answer,omitempty"`
	Would   string `json:"would,omitempty"`
	// By says who made a record whose Verdict is "user", and where.
	By       string    `json:"by,omitempty"`
	Reasons  []Reason  `json:"reasons,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Blocked is the start of an output that was blocked. Only a terminal or the
	// console may show it, or a finding's evidence.
	Blocked string `json:"blocked,omitempty"`
	// Override is the command with which the user can overrule this refusal.
	Override string `json:"override,omitempty"`
	// Digest identifies blocked content, for [Control.Except].
	Digest string `json:"digest,omitempty"`
	Note   string `json:"note,omitempty"`
	// Bytes is the size of the source's output. Tokens is the size of the reply,
	// estimated at four bytes a token.
	Bytes  int   `json:"bytes,omitzero"`
	Tokens int   `json:"tokens,omitzero"`
	Micros int64 `json:"micros,omitzero"`
}
