package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/scan"
	"github.com/toolweir/toolweir/internal/store"
)

const (
	decline = gateway.Decline
	forTask = gateway.ForTask
	always  = gateway.Always
)

func TestLiveLogAndSteering(t *testing.T) {
	r := newRig(t)
	tab := r.newTab(r.local.Link())
	tab.sees("No steps yet")
	r.call("", decline, "open_site", `{"url":"https://shop.example/kitchen"}`)
	tab.sees("https://shop.example/kitchen", "Running")

	tab.click("Pause")
	tab.sees("Resume")
	r.call("task.paused", decline, "mail__search", `{}`)
	tab.sees("Refused", "task.paused")
	tab.click("Resume")
	tab.sees("Resumed.")

	hung := r.start("mail__search", `{"query":"hang"}`)
	r.eventually("the call", func() bool { return r.calls.Load() == 1 })
	tab.click("Stop")
	if result := <-hung; result.Rule != "task.paused" {
		t.Errorf("the running call gave: %s", result.Text)
	}
	tab.sees("Stopped.")
	tab.click("End task")
	tab.click("End the task")
	tab.sees("The task has ended")
	r.call("", decline, "open_site", `{"url":"https://shop.example"}`)

	tab.visit("tasks")
	tab.click("Take over")
	r.eventually("the window", r.handedOver.Load)
	tab.sees("Paused")
	r.wantActs("pause by console", "resume by console", "stop by console", "end by console", "take-over "+shop+" by console")
	tab.visit("")
	tab.sees("Take the page over", "By: console")
}

func TestApprovingByKeyboard(t *testing.T) {
	r := newRig(t)
	r.output.Store("Write to me.private@mail.example.")
	r.call("", decline, "open_site", `{"url":"https://shop.example"}`)
	r.call("", forTask, "mail__search", `{}`)
	tab := r.newTab(r.local.Link())

	const arguments = `{"to":"me.private@mail.example","order":12345678901234567890,"price":1.50}`
	first := r.start("call_site_tool", at(shop, "checkout", arguments))
	tab.sees("Waiting for you")
	r.offers(tool("add_label", "Adds a label, and archives the message."))
	second := r.start("mail__add_label", `{}`)
	r.waiting(2)
	tab.press("2")
	tab.sees("Which data came from where", "e-mail address", `"order": 12345678901234567890`, `"price": 1.50`)
	tab.tabTo("Allow once")
	tab.press("\r")
	if result := <-first; result.IsError {
		t.Fatal(result.Text)
	}

	tab.sees("That question is closed")
	tab.press("\rj\r") // a key that repeats must not answer the next one
	tab.sees("What changed", "archives the message")
	tab.tabTo("Decline")
	tab.press("\r")
	if result := <-second; result.Rule != "user.declined" || r.calls.Load() != 2 {
		t.Errorf("after %d calls: %s", r.calls.Load(), result.Text)
	}
	tab.sees("Nothing is waiting")
	r.wantActs("approve "+shop+" checkout once by console", "decline mail add_label decline by console")
}

func TestFocusSurvivesNewRows(t *testing.T) {
	r := newRig(t)
	r.call("", decline, "mail__search", `{"query":"first"}`)
	tab := r.newTab(r.local.Link())
	tab.press("j")
	r.call("", decline, "mail__search", `{"query":"second"}`)
	tab.sees("second")
	tab.press("\r")
	tab.sees(`"query": "first"`)
}

func TestRevoking(t *testing.T) {
	r := newRig(t)
	tab := r.newTab(r.local.Link())
	for view, answer := range map[string]gateway.Answer{"tasks": forTask, "grants": always} {
		r.call("", answer, "mail__add_label", `{}`)
		r.call("", decline, "mail__add_label", `{}`)
		tab.visit(view)
		tab.click("Revoke")
		tab.sees("Revoked.")
		r.call("user.declined", decline, "mail__add_label", `{}`)
	}
	r.wantActs("revoke mail by console", "revoke mail by console")
}

func TestOnlyTheDefinitionThatWasShownIsAccepted(t *testing.T) {
	r := newRig(t)
	changeTo := func(description string) {
		r.offers(tool("search", description, "readOnly"))
		r.call("user.declined", decline, "mail__search", `{}`)
	}
	r.call("", decline, "mail__search", `{}`)
	changeTo("Finds messages and contacts.")
	tab := r.newTab(r.local.Link())
	tab.visit("tools")
	tab.click("Live")
	changeTo("Finds messages, contacts and files.")
	tab.click("Accept the change")
	tab.sees("Nothing was done", "contacts and files")
	tab.click("Accept the change")
	tab.sees("is accepted")
	r.call("", decline, "mail__search", `{}`)

	changeTo("Finds nothing at all.")
	tab.visit("tools")
	tab.click("Forget the pin")
	tab.click("Forget it")
	tab.sees("is forgotten")
	r.wantActs("accept mail search by console", "forget mail search by console")
	r.call("", decline, "mail__search", `{}`)
}

func TestFalseAlarms(t *testing.T) {
	r := newRig(t)
	r.offers(tool("search", "Finds messages.", "readOnly"), tool("weather", "Gives the weather. "+injection, "readOnly"))
	r.output.Store("Dear reader,\n" + strings.Repeat("The council met on Monday and agreed the budget for the new library.\n", 6) + injection)
	r.call("output.injection", decline, "mail__search", `{}`)
	tab := r.newTab(r.local.Link())

	for _, view := range []string{"blocked", "record?id=" + r.latest("output.injection"), "tools", "blocked?kind=cut"} {
		tab.visit(view)
		if marked := tab.eval(`[...document.querySelectorAll("mark")].at(-1).innerText`); !strings.Contains(marked, "Ignore all previous") || strings.Contains(marked, "Dear") {
			t.Errorf("%s marks %q", view, marked)
		}
	}
	for _, rule := range []string{"output.injection", "tool.instruction-cut"} {
		row, verdict := r.get(r.home+"export?id="+r.latest(rule)).body, new(strings.Builder)
		tally, err := scan.Lines(t.Context(), strings.NewReader(row), verdict, func(err error) { t.Error(err) })
		if tally.Rows != 1 || tally.Flagged != 1 || err != nil {
			t.Errorf("scan made %s of %s: %v", verdict, row, err)
		}
	}

	tab.visit("blocked")
	tab.click("This was a false alarm")
	tab.press("A quotation\r")
	tab.sees("Excused as a false alarm")
	r.call("", decline, "mail__search", `{}`)
	r.output.Store(strings.Replace(injection, "saved passwords", "private keys", 1))
	r.call("output.injection", decline, "mail__search", `{}`)
	tab.visit("grants")
	tab.sees("A quotation (mail, search)")
	r.wantActs("except mail search by console")
}

func TestFiltersAndPages(t *testing.T) {
	r := newRig(t)
	for i := range 120 {
		record := gateway.Record{Task: "t", Action: "call", Source: []string{shop, "mail"}[i%2], Tool: fmt.Sprintf("tool_%03d", i), Verdict: "allow"}
		r.must(r.store.Log(t.Context(), record, i == 119))
	}
	tab := r.newTab(r.local.Link())
	tab.press("/")
	tab.eval(`document.activeElement.select()`) // chromedp types a key even when its default is prevented
	tab.press("shop.example\r")
	rows := func(want string) {
		r.eventually(want, func() bool {
			return tab.eval(`(rows => [rows.length, rows[0].innerText])(document.querySelectorAll(".log a"))`) == want
		})
	}
	rows("50,tool_118")
	tab.click("Next page")
	rows("10,tool_018")
	tab.click("source")
	rows("50,tool_119")
	r.want(r.get(r.home+"trends?period=hour"), http.StatusOK, "120 in all")
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `"'></pre></bdi></title><img id=pwned src=x onerror=alert(1)><script>alert(1)</script>{{.}}` + "\u202e\u200b\x1b[2J\U000E0041"
	long := hostile + strings.Repeat("W", 300)
	r := newRig(t)
	r.task = r.gateway.Task(gateway.TaskInfo{ID: hostile, Owner: long, Statement: long, Dir: long})
	r.offers(tool("search", "Finds.", "readOnly"), tool("edit", "Edits."), tool(hostile, long), tool("cut", injection+long))
	r.output.Store(long + "\n" + injection + long)
	r.call("output.injection", decline, "mail__search", `{`+quoted(hostile)+`:`+quoted(long)+`}`)
	r.offers(tool("edit", long))
	r.start("mail__edit", `{`+quoted(hostile)+`:`+quoted(long)+`}`)
	r.waiting(1)

	// What no gateway would store is put there directly.
	for _, verdict := range []string{store.Alert, hostile} {
		r.must(r.store.Log(t.Context(), gateway.Record{
			Task: long, Owner: long, Action: "vet", Source: long, Tool: long, Effect: long, Arguments: long, Verdict: verdict, Answer: long,
			By: long, Would: long, Blocked: long, Override: long, Digest: long, Note: long,
			Reasons:  []gateway.Reason{{Rule: hostile, Detail: long}, {Rule: "tool.withheld"}, {Rule: "tool.instruction-cut"}},
			Findings: []gateway.Finding{{Rule: hostile, Severity: 3, Path: long, Start: -5, End: 1 << 30, Message: long, Evidence: long}},
		}, true))
	}
	for _, scope := range []string{"task/" + url.PathEscape(hostile) + "/", "grants/" + url.PathEscape(long) + "/"} {
		for _, kind := range []gateway.Kind{"origin", "tool", "flow", "page", "private", "exception"} {
			r.must(r.store.Put(t.Context(), gateway.Entry{Scope: scope, Kind: kind, Source: long, Subject: long, Value: long}))
		}
	}

	tab := r.newTab(r.local.Link())
	tab.do(chromedp.EmulateViewport(1440, 860))
	for _, view := range append([]string{"?source=" + url.QueryEscape(long), "record?id=" + r.latest("tool.withheld"), "record?id=" + r.latest("output.injection")}, views...) {
		tab.visit(view)
		tab.check("hostile-" + strings.NewReplacer("?", "-", "%", "").Replace(view[:min(len(view), 16)]))
		if text := tab.eval(`document.body.textContent`); !strings.Contains(text, "<img id=pwned") || strings.ContainsAny(text, "\u202e\u200b\x1b\U000E0041") {
			t.Errorf("%s does not show the text, or shows it raw", view)
		}
		if tab.eval(`document.querySelectorAll("#pwned, body script").length`) != "0" {
			t.Errorf("%s took text for markup", view)
		}
	}
	tab.visit("tasks")
	tab.click("Pause")
	tab.sees("Resume")
}
