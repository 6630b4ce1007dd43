// Package approval reaches the user of a client that has no elicitation.
//
// An [Asker] puts a question in the store and waits. Whoever holds a [Queue] on
// that store can answer it: the approval page, the console or a terminal. Each
// answer serves one call, in whichever process takes it first.
package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/gateway"
)

const (
	// questionLife is how long a question waits for its answer, and answerLife
	// how long the answer then waits for the call.
	questionLife = 15 * time.Minute
	answerLife   = 10 * time.Minute

	// A question's text can be megabytes long, so it is kept apart from its
	// state, which is polled. Subject is always the question's id.
	statePrefix = "approvals/1/state/"
	textPrefix  = "approvals/1/text/"

	// kindAsked has the question's key as Source, and its Ticket as Value, in JSON.
	kindAsked gateway.Kind = "asked"
	// kindAnswer has the answer's name as Value.
	kindAnswer gateway.Kind = "answer"
	// kindClaim says that the call named by Source is about to take the answer.
	kindClaim gateway.Kind = "claim"
	// kindText has the gateway.Question as Value, in JSON.
	kindText gateway.Kind = "question"
)

// ErrGone means that a question is no longer open.
var ErrGone = errors.New("the question has been answered already, or has expired")

// Queue is the open questions of every gateway on a store.
type Queue struct{ Store gateway.Store }

// Ticket stands for an open question.
type Ticket struct {
	// ID is new each time a question is put. It is no secret.
	ID    string    `json:"-"`
	Asked time.Time `json:"-"`
	// These are the question's own, for lists.
	Task   string `json:"task"`
	Owner  string `json:"owner,omitempty"`
	Source string `json:"source"`
	Tool   string `json:"tool,omitempty"`
}

// Expires is when the question is dropped if no one answers it.
func (t Ticket) Expires() time.Time { return t.Asked.Add(questionLife) }

// state is what the store holds about one question, apart from its text.
type state struct {
	asked, answer gateway.Entry
	claims        []gateway.Entry
}

func (s state) ticket() Ticket {
	t := Ticket{ID: s.asked.Subject, Asked: s.asked.Time}
	_ = json.Unmarshal([]byte(s.asked.Value), &t) // a ticket without its task cannot be answered, and expires
	return t
}

func (s state) answered() bool { return s.answer.Kind != "" }

func (s state) live() bool {
	if s.answered() {
		return s.asked.Kind != "" && time.Since(s.answer.Time.Round(0)) < answerLife
	}
	return time.Since(s.asked.Time.Round(0)) < questionLife
}

// entry makes a part of this question's state.
func (s state) entry(kind gateway.Kind, source, value string) gateway.Entry {
	return gateway.Entry{Scope: s.asked.Scope, Kind: kind, Source: source, Subject: s.asked.Subject, Value: value, Time: time.Now()}
}

func stateScope(task string) string { return statePrefix + url.PathEscape(task) + "/" }

func textEntry(id, value string) gateway.Entry {
	return gateway.Entry{Scope: textPrefix + url.PathEscape(id) + "/", Kind: kindText, Subject: id, Value: value, Time: time.Now()}
}

// states gives the live questions under a prefix, oldest first, and deletes the others.
func (q Queue) states(ctx context.Context, prefix string) ([]state, error) {
	entries, err := q.Store.Entries(ctx, prefix)
	if err != nil {
		return nil, err
	}
	byID := map[string]state{}
	for _, e := range entries {
		s := byID[e.Subject]
		switch e.Kind {
		case kindAsked:
			s.asked = e
		case kindAnswer:
			s.answer = e
		default:
			s.claims = append(s.claims, e)
		}
		byID[e.Subject] = s
	}
	var live, expired []state
	for _, s := range byID {
		if s.live() {
			live = append(live, s)
		} else {
			expired = append(expired, s)
		}
	}
	slices.SortFunc(live, func(a, b state) int { return a.asked.Time.Compare(b.asked.Time) })
	return live, q.delete(ctx, expired...)
}

func (q Queue) delete(ctx context.Context, states ...state) error {
	var entries []gateway.Entry
	for _, s := range states {
		entries = append(entries, s.claims...)
		if s.answered() {
			entries = append(entries, s.answer)
		}
		if s.asked.Kind != "" {
			entries = append(entries, s.asked, textEntry(s.asked.Subject, ""))
		}
	}
	return gateway.Control(q).Revoke(ctx, entries...)
}

func (q Queue) add(ctx context.Context, question gateway.Question) (Ticket, error) {
	lenient := jsontext.AllowInvalidUTF8(true)
	text, err := json.Marshal(question, lenient)
	if err != nil {
		return Ticket{}, err
	}
	ticket, err := json.Marshal(Ticket{Task: question.Task, Owner: question.Owner, Source: question.Source, Tool: question.Tool}, lenient)
	if err != nil {
		return Ticket{}, err
	}
	asked := gateway.Entry{
		Scope: stateScope(question.Task), Kind: kindAsked, Source: question.Key,
		Subject: rand.Text(), Value: string(ticket), Time: time.Now(),
	}
	return state{asked: asked}.ticket(), q.Store.Put(ctx, asked, textEntry(asked.Subject, string(text)))
}

// Open gives the questions that wait for an answer, oldest first.
func (q Queue) Open(ctx context.Context) (open []Ticket, _ error) {
	states, err := q.states(ctx, statePrefix)
	for _, s := range states {
		if !s.answered() {
			open = append(open, s.ticket())
		}
	}
	return open, err
}

func (q Queue) state(ctx context.Context, t Ticket) (state, error) {
	states, err := q.states(ctx, stateScope(t.Task))
	if err != nil {
		return state{}, err
	}
	i := slices.IndexFunc(states, func(s state) bool { return s.asked.Subject == t.ID })
	if i < 0 {
		return state{}, ErrGone
	}
	return states[i], nil
}

func (q Queue) unanswered(ctx context.Context, t Ticket) (state, error) {
	s, err := q.state(ctx, t)
	if s.answered() {
		return s, ErrGone
	}
	return s, err
}

// Question gives the text of an open question, or ErrGone.
func (q Queue) Question(ctx context.Context, t Ticket) (question gateway.Question, _ error) {
	if _, err := q.unanswered(ctx, t); err != nil {
		return question, err
	}
	entries, err := q.Store.Entries(ctx, textEntry(t.ID, "").Scope)
	if err != nil {
		return question, err
	}
	if len(entries) == 0 {
		return question, ErrGone
	}
	if err := json.Unmarshal([]byte(entries[0].Value), &question); err != nil {
		return question, fmt.Errorf("unreadable question: %w", err)
	}
	return question, nil
}

// Answer answers an open question and deletes its text, or gives ErrGone.
func (q Queue) Answer(ctx context.Context, t Ticket, answer gateway.Answer) error {
	s, err := q.unanswered(ctx, t)
	if err != nil {
		return err
	}
	text := textEntry(t.ID, "")
	text.Deleted = true
	return q.Store.Put(ctx, s.entry(kindAnswer, "", answer.String()), text)
}

// Drop deletes a task's questions, and the answers that it has not used.
func (q Queue) Drop(ctx context.Context, task string) error {
	states, err := q.states(ctx, stateScope(task))
	if err != nil {
		return err
	}
	return q.delete(ctx, states...)
}
