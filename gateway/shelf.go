package gateway

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolweir/toolweir/internal/ablation"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/manifest"
)

// retryUnchecked is how long a tool stays withheld after an outside classifier
// failed to judge it.
const retryUnchecked = 15 * time.Second

// stock is what a source offers at one moment.
type stock struct {
	// identity is a pointer that stays the same for as long as the definitions do.
	identity any
	// definitions and others are called only when there is vetting to do.
	definitions func() [][]byte
	// others names other sources' tools.
	others func() []string
}

// shelf keeps one source's tools vetted and pinned, and redoes either only when
// something that it depends on has changed.
type shelf struct {
	source, pinsScope string
	// listedName gives the name by which the agent calls a tool.
	listedName func(string) string

	mu       sync.Mutex
	identity any
	raws     [][]byte
	context  vetContext
	options  manifest.Options
	vetted   []vetted
	retry    time.Time
	pinned   uint64 // the version of the pins that set was made from
	set      *toolset
	reported map[string]bool
}

// vetContext is all that vetting depends on, besides the definitions.
type vetContext struct {
	settings             *Settings
	exceptions, catalogs uint64
}

// vetted is a definition with the outside classifiers' word on it.
type vetted struct {
	*manifest.Tool
	outside   []Finding
	unchecked bool
}

// tools gives the source's tools as the agent may see them.
func (s *shelf) tools(ctx context.Context, j *job, now stock) (*toolset, error) {
	pins, err := j.gateway.ledger.scope(ctx, s.pinsScope)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	within := vetContext{j.settings, j.exceptions.version.Load(), j.gateway.catalogs.Load()}
	stale := within != s.context || !s.retry.IsZero() && time.Now().After(s.retry)
	if now.identity != s.identity {
		raws := now.definitions()
		stale = stale || !slices.EqualFunc(raws, s.raws, bytes.Equal)
		s.identity, s.raws = now.identity, raws
	}
	if stale {
		s.context, s.set = vetContext{}, nil
		s.vet(ctx, j, now.others())
		// A caller that gives up must not leave the tools unjudged for everyone else.
		if err := interrupted(ctx, notRun); err != nil {
			return nil, err
		}
		s.context = within
	}
	if s.set == nil || pins.version.Load() != s.pinned {
		err = s.restock(ctx, j, pins)
	}
	return s.set, err
}

// restock makes the set anew from the vetted tools and their pins.
func (s *shelf) restock(ctx context.Context, j *job, pins *scope) error {
	s.set = nil
	version := pins.version.Load()
	set, entries, err := s.pin(pins, j.off(policy.Pins))
	if err != nil {
		return err
	}
	if err := j.put(ctx, entries...); err != nil {
		return err
	}
	if err := s.report(ctx, j, set); err != nil {
		return err
	}
	// Each entry that is applied counts one, so only a stranger's makes this stale.
	s.set, s.pinned = set, version+uint64(len(entries))
	return nil
}

func (s *shelf) vet(ctx context.Context, j *job, others []string) {
	s.options = j.vetOptions(s.source, others)
	tools := manifest.VetAll(s.raws[:min(len(s.raws), MaxTools)], s.options)
	judged := map[string][]Finding{}
	for _, v := range s.vetted {
		if !v.unchecked && !v.Withheld {
			judged[v.Digest] = v.outside
		}
	}
	s.vetted, s.retry = make([]vetted, len(tools)), time.Time{}
	var group errgroup.Group
	group.SetLimit(8)
	for i, tool := range tools {
		outside, known := judged[tool.Digest]
		s.vetted[i] = vetted{Tool: tool, outside: outside}
		if !known && len(j.gateway.classifiers) > 0 {
			group.Go(func() (err error) {
				s.vetted[i].outside, err = j.classify(ctx, tool.Listing(tool.Name, false).String())
				s.vetted[i].unchecked = err != nil
				return err
			})
		}
	}
	if group.Wait() != nil {
		s.retry = time.Now().Add(retryUnchecked)
	}
}

func (j *job) vetOptions(source string, others []string) manifest.Options {
	return manifest.Options{
		Source: source, Others: others,
		Without:  ablation.Skip(j.off(policy.Detector), j.off(policy.Manifests)),
		Silenced: silenced(source, j.exceptions, j.settings.Exceptions),
	}
}

// silenced reports the exceptions for a source's tools: the store's and the config's.
func silenced(source string, stored *scope, configured []Exception) func(tool, rule string) bool {
	return func(tool, rule string) bool {
		return stored.has(KindException, "", Exception{Source: source, Tool: tool, Rule: rule}.Digest()) ||
			slices.ContainsFunc(configured, func(e Exception) bool { return e.Source == source && e.Tool == tool && e.Rule == rule })
	}
}

// report logs, once each, the definitions that were cut, withheld or changed.
func (s *shelf) report(ctx context.Context, j *job, set *toolset) error {
	reported := map[string]bool{}
	once := func(key string, r Record) error {
		known := reported[key] || s.reported[key]
		reported[key] = true
		if known {
			return nil
		}
		r.Action, r.Source = "vet", s.source
		return j.task.write(ctx, r, false)
	}
	if len(s.raws) > MaxTools {
		if err := once("many", Record{Verdict: policy.Deny.String(), Reasons: []Reason{{Rule: policy.RuleTooManyTools}}}); err != nil {
			return err
		}
	}
	for _, o := range set.all {
		if o.withheld || o.Cut || o.changed {
			if err := once(o.current.Digest, o.record()); err != nil {
				return err
			}
		}
	}
	s.reported = reported
	return nil
}

// record says why a tool was cut, withheld or found changed.
func (o *offer) record() Record {
	r := Record{Tool: o.Name, Verdict: policy.Allow.String(), Findings: o.findings, Reasons: []Reason{{Rule: policy.RuleToolCut}}}
	switch {
	case o.withheld:
		r.Verdict, r.Reasons[0].Rule = policy.Deny.String(), policy.RuleToolWithheld
	case o.changed:
		r.Reasons[0].Rule, r.Override = policy.RuleToolChanged, "toolweir pins diff"
	}
	if i := slices.IndexFunc(o.findings, func(f Finding) bool { return f.Severity == rules.High }); i >= 0 && !o.changed {
		r.Digest = Exception{Source: o.source, Tool: o.Name, Rule: o.findings[i].Rule}.Digest()
	}
	return r
}
