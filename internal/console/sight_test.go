package console_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/console"
	"github.com/toolweir/toolweir/internal/store"
)

func TestAnApproverForOneAgentReachesNoOther(t *testing.T) {
	r := newRig(t)
	r.task = r.gateway.Task(gateway.TaskInfo{ID: "token-ann", Owner: "ann"})
	r.call("", decline, "open_site", `{"url":"https://shop.example"}`)
	r.call("", always, "call_site_tool", at(shop, "add_to_cart", `{}`))
	r.output.Store(injection)
	r.call("output.injection", decline, "call_site_tool", at(shop, "get_reviews", `{}`))
	r.start("call_site_tool", at(shop, "checkout", `{}`))
	r.waiting(1)
	r.must(r.store.Log(t.Context(), gateway.Record{Task: "token-ann", Owner: "ann", Source: shop, Action: store.Alert, Verdict: store.Alert}, true))

	serve := func(only string) string {
		o := optionsFor(r.store)
		o.Approver, o.Only = "for-"+only, only
		server := httptest.NewServer(console.Handler(o))
		t.Cleanup(server.Close)
		return server.URL + "/"
	}
	hers, his, blocked := serve("ann"), serve("bob"), r.latest("output.injection")
	var shown string
	for _, view := range []string{"", "?task=token-ann", "?find=token-ann", "approvals", "tasks", "grants", "tools", "blocked", "alerts", "trends", "record?id=" + blocked, "export?id=" + blocked} {
		own := r.get(hers + view)
		r.want(own, http.StatusOK, "shop.example")
		if shown += own.body; strings.Contains(r.get(his+view).body, "shop.example") {
			t.Errorf("another agent's approver sees %q", view)
		}
	}

	value := func(pattern string) string {
		return html.UnescapeString(regexp.MustCompile(pattern + `="([^"]+)"`).FindStringSubmatch(shown)[1])
	}
	forms := [][2]string{
		{value(`<form class="stack" method="post" action`), "decision=decline"},
		{"steer", "do=pause&task=" + value(`name="task" value`)},
		{"revoke", "entry=" + value(`name="entry" value`)},
		{"pin", "do=forget&pin=" + value(`name="pin" value`)},
		{"except", "id=" + blocked},
	}
	post := func(base string) {
		for _, form := range forms {
			r.send(r.client, http.MethodPost, base+form[0], form[1])
		}
	}
	post(his)
	r.wantActs()
	post(hers) // an exception would hold for every agent, so she cannot make one either
	const by = " by approver for-ann"
	r.wantActs("decline "+shop+" checkout decline"+by, "pause"+by, "revoke "+shop+by, "forget "+shop+" add_to_cart"+by)
}
