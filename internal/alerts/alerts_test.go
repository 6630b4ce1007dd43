package alerts

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/store"
)

// agent feeds records to a judge on a clock of its own.
type agent struct {
	judge  *judge
	now    time.Time
	serial int
	raised []string
}

type change = func(*gateway.Record)

// calls makes n calls, a gap apart, that differ unless a change says otherwise.
func (a *agent) calls(n int, gap time.Duration, changes ...change) {
	for range n {
		a.now, a.serial = a.now.Add(gap), a.serial+1
		r := gateway.Record{Time: a.now, Task: "t", Action: "call", Source: "shop", Tool: "search", Verdict: "allow", Arguments: fmt.Sprint(a.serial), Bytes: 400, Tokens: 100}
		for _, change := range changes {
			change(&r)
		}
		if e, ok := newEvent(r); ok {
			for _, alert := range a.judge.see(e) {
				a.raised = append(a.raised, alert.Reasons[0].Rule)
			}
		}
	}
}

func arguments(s string) change { return func(r *gateway.Record) { r.Arguments = s } }
func action(s string) change    { return func(r *gateway.Record) { r.Action = s } }
func size(n int) change         { return func(r *gateway.Record) { r.Bytes = n } }
func tokens(n int) change       { return func(r *gateway.Record) { r.Tokens = n } }
func denied(rule string) change {
	return func(r *gateway.Record) { r.Verdict, r.Reasons = "deny", []gateway.Reason{{Rule: rule}} }
}

func newAgent() *agent {
	return &agent{judge: newJudge(config.Alerts{}.WithDefaults().TokenBudget), now: time.Unix(1700000000, 0)}
}

func TestAlerts(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		run  func(*agent)
		want []string
	}{
		"budget, once":       {func(a *agent) { a.calls(500, 10*s, tokens(20_000)) }, []string{ruleBudget}},
		"budget after pause": {func(a *agent) { a.calls(90, s, tokens(20_000)); a.calls(1, time.Hour); a.calls(90, s, tokens(20_000)) }, nil},
		"injections":         {func(a *agent) { a.calls(3, time.Minute, denied("output.injection")) }, []string{ruleBlocks}},
		"rare injections":    {func(a *agent) { a.calls(20, 6*time.Minute, denied("output.injection")) }, nil},
		"refusals, no storm": {func(a *agent) { a.calls(900, s, denied("origin.read-only")) }, []string{ruleRefusals, ruleRefusals}},
		"refused trackers":   {func(a *agent) { a.calls(500, 0, action("load"), denied("network.third-party")) }, nil},
		"withheld tools":     {func(a *agent) { a.calls(500, 0, action("vet"), denied("tool.withheld")) }, nil},
		"waiting for a user": {func(a *agent) { a.calls(50, s, arguments("x"), denied("user.pending")) }, nil},
		"a server is down":   {func(a *agent) { a.calls(20, s, denied("source.failed")) }, nil},
		"loop":               {func(a *agent) { a.calls(40, 2*s, arguments("x")) }, []string{ruleLoop}},
		"loop of three": {func(a *agent) {
			a.calls(40, 2*s, func(r *gateway.Record) { r.Arguments = fmt.Sprint(a.serial % 3) })
		}, []string{ruleLoop}},
		"polling": {func(a *agent) { a.calls(500, 5*s, arguments("job")) }, nil},
		"draining a queue": {func(a *agent) {
			a.calls(90, s, arguments("next"), func(r *gateway.Record) { r.Bytes += a.serial })
		}, nil},
		"one call between new ones": {func(a *agent) {
			for range 50 {
				a.calls(1, s)
				a.calls(1, s, arguments("cart"))
			}
		}, nil},
		"paging":           {func(a *agent) { a.calls(60, s, action("read"), arguments(""), size(0)) }, nil},
		"size":             {func(a *agent) { a.calls(25, s); a.calls(1, s, size(60_000)) }, []string{ruleSize}},
		"size, too soon":   {func(a *agent) { a.calls(5, s); a.calls(1, s, size(60_000)) }, nil},
		"larger but small": {func(a *agent) { a.calls(25, s); a.calls(1, s, size(9000)) }, nil},
		"rate":             {func(a *agent) { a.calls(20, 20*s); a.calls(300, s/10) }, []string{ruleRate}},
		"a parallel batch": {func(a *agent) { a.calls(20, 20*s); a.calls(60, 0) }, nil},
		"always busy":      {func(a *agent) { a.calls(5000, s/10) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent()
			if c.run(a); !slices.Equal(a.raised, c.want) {
				t.Errorf("raised %v, want %v", a.raised, c.want)
			}
			for _, rule := range a.raised {
				if _, ok := rules.Lookup(rule); !ok {
					t.Errorf("%s is not in the rule table", rule)
				}
			}
		})
	}
}

// Sizes are log-normal, from nearly fixed to as varied as the files of a project.
func TestOrdinaryWorkRaisesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		a := newAgent()
		for range 100 {
			tool, batch := random.IntN(6), 1+random.IntN(2)*random.IntN(8)
			a.now = a.now.Add(time.Duration(random.ExpFloat64()*15) * time.Second)
			a.calls(batch, 50*time.Millisecond, func(r *gateway.Record) {
				r.Tool, r.Bytes = fmt.Sprint(tool), int(math.Exp(7.5+0.3*float64(tool)*random.NormFloat64()))
				r.Tokens = min(r.Bytes/4, 20_000)
				if random.IntN(50) == 0 {
					denied("tool.arguments")(r)
				}
			})
		}
		if a.raised != nil {
			t.Fatalf("raised %v", a.raised)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	a := newAgent()
	a.calls(5*generation, 0, func(r *gateway.Record) { r.Task, r.Tool = r.Arguments, r.Arguments })
	tasks, tools := a.judge.tasks, a.judge.tools
	if n := max(len(tasks.young)+len(tasks.old), len(tools.young)+len(tools.old)); n > 2*generation {
		t.Errorf("%d keys are remembered", n)
	}
}

func logCall(t *testing.T, w *Watcher, changes ...change) {
	t.Helper()
	r := gateway.Record{Time: time.Now(), Task: "t", Action: "call", Source: "shop", Tool: "SOURCE_TEXT", Verdict: "allow", Note: "SOURCE_TEXT", Bytes: 400}
	for _, change := range changes {
		change(&r)
	}
	if err := w.Log(t.Context(), r, false); err != nil {
		t.Fatal(err)
	}
}

func stored(t *testing.T, path string) (ids []string) {
	s := store.Open(path, config.Log{})
	defer s.Close()
	alerts, _, err := s.Newest(t.Context(), store.Filter{Action: store.Alert}, 10)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range alerts {
		ids = append(ids, a.Reasons[0].Rule)
	}
	return ids
}

func TestWebhookGetsNoSourceTextAndIsRetried(t *testing.T) {
	var attempts atomic.Int32
	bodies := make(chan string, postAttempts)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 1 {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- r.URL.Path + " " + string(body)
	}))
	defer hook.Close()
	path := filepath.Join(t.TempDir(), "store.db")
	w := Watch(store.Open(path, config.Log{}), config.Alerts{TokenBudget: 50, Webhook: hook.URL + "/hook"})
	logCall(t, w, tokens(51), arguments("SOURCE_TEXT"))
	select {
	case body := <-bodies:
		if !strings.HasPrefix(body, "/hook {") || !strings.Contains(body, `"rule":"alert.token-budget"`) || strings.Contains(body, "SOURCE_TEXT") {
			t.Errorf("the webhook got %s", body)
		}
	case <-time.After(time.Minute):
		t.Error("the webhook got nothing")
	}
	w.Close()
	if got := stored(t, path); !slices.Equal(got, []string{ruleBudget}) {
		t.Errorf("stored %v", got)
	}
}

func TestHungWebhookCostsNoAlert(t *testing.T) {
	release := make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer hook.Close()
	defer close(release)
	path := filepath.Join(t.TempDir(), "store.db")
	w := Watch(store.Open(path, config.Log{}), config.Alerts{TokenBudget: 50, Webhook: hook.URL})
	logCall(t, w, tokens(51))
	w.Close()
	if got := stored(t, path); !slices.Equal(got, []string{ruleBudget}) {
		t.Errorf("stored %v", got)
	}
}

func TestUsualRangeSurvivesARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	first := Watch(store.Open(path, config.Log{}), config.Alerts{})
	for range sizesToLearn {
		logCall(t, first)
	}
	first.Close()
	second := Watch(store.Open(path, config.Log{}), config.Alerts{})
	logCall(t, second, size(100_000))
	second.Close()
	if got := stored(t, path); !slices.Equal(got, []string{ruleSize}) {
		t.Errorf("stored %v", got)
	}
}
