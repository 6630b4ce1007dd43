package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/rules"
)

// outcome is whether a refused call's tool ran.
type outcome uint8

const (
	notRun outcome = iota
	ran
	unknown
	noTool // the request was for a resource or a prompt
)

// refusal ends a job. Its result holds only the gateway's own words: the cause,
// which may quote a source, goes to the log alone.
type refusal struct {
	rule string
	// reasons are why the user was to be asked, if they were.
	reasons []Reason
	detail  string
	outcome outcome
	cause   error
}

func (r *refusal) Error() string {
	if r.cause != nil {
		return r.rule + ": " + r.cause.Error()
	}
	return r.rule
}

func (r *refusal) result() Result {
	rule, _ := rules.Lookup(r.rule)
	words := []string{"toolweir refused this [" + r.rule + "].", rule.Summary, r.detail}
	if len(r.reasons) > 0 {
		var ids []string
		for _, reason := range r.reasons {
			ids = append(ids, reason.Rule)
		}
		words = append(words, "Approval was needed for: "+strings.Join(slices.Compact(ids), ", ")+".")
	}
	words = append(words, [...]string{
		notRun:  "The tool did not run.",
		ran:     "The tool ran.",
		unknown: "The outcome is unknown: the tool may have run. It was not retried; check before you repeat a write.",
		noTool:  "",
	}[r.outcome], rule.Next)
	words = slices.DeleteFunc(words, func(s string) bool { return s == "" })
	return Result{Text: strings.Join(words, " "), IsError: true, Rule: r.rule}
}

// asRefusal gives the refusal that an error stands for.
func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	r := &refusal{rule: policy.RuleSourceFailed, cause: err}
	if explained, ok := errors.AsType[*Explained](err); ok {
		r.detail = sentence(explained.Explanation)
	}
	return r
}

// after says of a refusal, if err is one, what had become of the call by then.
func after(o outcome, err error) error {
	if err == nil {
		return nil
	}
	r := *asRefusal(err)
	r.outcome = o
	return &r
}

// interrupted says why ctx has ended, or gives nil if it has not.
func interrupted(ctx context.Context, o outcome) error {
	return after(o, context.Cause(ctx))
}

// sendFailed reads an adapter's error from a call made under ctx.
func sendFailed(ctx context.Context, err error) error {
	o := unknown
	if errors.Is(err, ErrNotSent) {
		o = notRun
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrStale):
		return &refusal{rule: policy.RuleStale, cause: err}
	case errors.Is(err, ErrArguments):
		return &refusal{rule: policy.RuleBadArguments, detail: asRefusal(err).detail}
	case errors.Is(err, ErrTooLarge):
		return &refusal{rule: policy.RuleTooLarge, outcome: ran, detail: "It is larger than the limit of 16 MiB."}
	case ctx.Err() != nil:
		return interrupted(ctx, o)
	}
	return after(o, err)
}

func malformed(err error) error { return &refusal{rule: policy.RuleMalformed, cause: err} }

func storeFailed(err error) error { return &refusal{rule: policy.RuleStoreFailed, cause: err} }

// sentence turns an error's text into a sentence.
func sentence(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(s[size:], ".") + "."
}
