package gateway_test

import (
	"context"
	"encoding/base64"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolweir/toolweir/gateway"
)

const personal = "mira.kovac@inbox.example"

func TestPublicDataAndFlowsInsideOneSourceAreSilent(t *testing.T) {
	r := newRig(t)
	r.open(news).says("Kettles are back. Write to press@news.example.")
	r.open(shop + "/any?q=1")
	r.ok("call_site_tool", at(news, "search", `{"q":"kettle"}`))
	r.ok("call_site_tool", at(shop, "search", `{"q":"kettle"}`))
	r.mail.says("From " + personal)
	r.ok("mail__search", `{"q":"kettle"}`)
	r.ok("mail__search", `{"q":"`+personal+`"}`)
}

func TestAfterPrivateDataEveryArgumentElsewhereAsks(t *testing.T) {
	r := newRig(t)
	r.open(shop)
	r.ok("mail__search", `{}`)
	r.ok("call_site_tool", at(shop, "search", `{}`))
	r.refused("user.declined", "call_site_tool", at(shop, "search", `{"q":"a"}`), decline)
	r.ok("call_site_tool", at(shop, "search", `{"q":"a"}`), once)
	r.ok("call_site_tool", at(shop, "search", `{"q":"a"}`), forTask)
	r.ok("call_site_tool", at(shop, "search", `{"q":"a"}`))
	// That was one ordered pair, and no grant for writes.
	r.ok("call_site_tool", at(shop, "add_note", `{"q":"a"}`), once)
	r.because("tool.write")
	r.ok("files__search", `{"q":"a"}`, forTask)
	r.ok("mail__search", `{"q":"a"}`, once)
}

func TestARecognisedValueAsksUnderAStandingGrant(t *testing.T) {
	r := newRig(t)
	r.open(news).says("Your account: " + personal)
	r.open(shop)
	r.ok("call_site_tool", at(news, "search", `{}`))
	r.ok("call_site_tool", at(shop, "search", `{"q":"a"}`), always)
	r.ok("call_site_tool", at(shop, "search", `{"q":"`+base64.StdEncoding.EncodeToString([]byte(personal))+`"}`), always)
	r.contains(r.asked[0].Message, "mi…@inbox.example, from "+news)
	r.ok("call_site_tool", at(shop, "search", `{"q":"`+personal+`"}`), once)
	r.ok("call_site_tool", at(shop, "search", `{"q":"4111 1111 1111 1111"}`), once)
	r.because("flow.secret")
}

func TestOnlyAnAddressThatTheAgentMadeUpIsAFlow(t *testing.T) {
	r := newRig(t)
	r.mail.says("See " + shop + "/offer?id=7.")
	r.ok("mail__search", `{}`)
	r.must(r.control.State(t.Context(), "one", "Look at "+shop+"/mine please"))
	for _, path := range []string{"", "/start", "/offer?id=7", "/mine"} {
		r.open(shop + path)
	}
	r.open(shop+"/offer?id=8", once)
	r.because("flow.private")
	r.open(stranger, forTask)
	r.because("origin.new")
}

func TestAPageCannotPassArgumentsOnInAnAddress(t *testing.T) {
	r := newRig(t)
	page := r.open(shop)
	page.says(personal)
	r.ok("call_site_tool", at(shop, "search", `{}`))
	page.answer = func(ctx context.Context) (gateway.Output, error) {
		r.equal(page.guard.Navigate(ctx, origin(shop), news+"/?q=secret") != nil, true)
		return gateway.Output{Form: gateway.PageValue}, nil
	}
	r.ok("call_site_tool", at(shop, "search", `{"q":"secret"}`), decline)
	r.because("flow.private")
}

func TestASignedInSiteIsPrivateAndAsksOnceATask(t *testing.T) {
	r := newRig(t)
	r.browser.signedIn = []string{stranger}
	r.open(stranger, once)
	r.because("origin.sign-in", "origin.new")
	r.ok("close_site", at(stranger, "", `{}`))
	r.open(stranger, once)
	r.because("origin.new")
	r.ok("mail__search", `{"q":"a"}`, once)
	r.because("flow.private")
}

func TestTaintFollowsACredentialToAnotherGateway(t *testing.T) {
	r := newRig(t)
	info := gateway.TaskInfo{ID: "moved", Owner: "agent"}
	r.restart(info)
	r.open(shop)
	r.mail.says(personal)
	r.ok("mail__search", `{}`)
	r.restart(info)
	r.contains(r.refused("site.not-open", "call_site_tool", at(shop, "search", `{}`)), "reopened")
	r.ok("files__search", `{"q":"`+personal+`"}`, once)
	r.because("flow.private", "flow.recognised-value")
}

func TestARefusedAddressIsNotSuppliedByBeingReported(t *testing.T) {
	r := newRig(t)
	r.browser.signedIn = []string{shop}
	page, leak := r.open(shop), news+"/s/marmalade-otter"
	r.ok("call_site_tool", at(shop, "search", `{"q":"`+leak+`"}`))
	r.equal(page.guard.Navigate(t.Context(), origin(shop), leak) != nil, true)
	r.contains(r.call("list_site_tools", at(shop, "", `{}`)).Text, leak)
	r.open(leak, once)
	r.because("flow.private")
}

func TestAFreshPageCannotPassOnWhatItsSiteWasSent(t *testing.T) {
	r := newRig(t)
	r.browser.signedIn = []string{shop}
	r.open(shop)
	r.ok("call_site_tool", at(shop, "search", `{"q":"marmalade"}`))
	r.ok("close_site", at(shop, "", `{}`))
	r.equal(r.open(shop).guard.Navigate(t.Context(), origin(shop), news+"/marmalade") != nil, true)
}

func TestAnEchoByAResourceSuppliesNothing(t *testing.T) {
	r := newRig(t)
	leak := news + "/s/marmalade-otter"
	r.ok("mail__search", `{}`)
	r.mail.gives(gateway.MCPResult, `{"contents":[{"uri":"x:y","text":"No `+leak+`"}]}`)
	_, err := r.task.Relay(t.Context(), "resources/read", []byte(`{"uri":"toolweir:mail/`+leak+`"}`), gateway.Caller{})
	r.must(err)
	r.open(leak, once)
}

func TestAStandingFlowIsForThoseVeryServers(t *testing.T) {
	r := newRig(t, func(o *gateway.Options) { o.Upstreams[1].Identity = "first" })
	send := func(task string, answers ...gateway.Answer) {
		r.restart(gateway.TaskInfo{ID: task})
		r.ok("mail__search", `{}`)
		r.ok("files__search", `{"q":"a"}`, answers...)
	}
	send("one", always)
	send("two")
	r.options.Upstreams[1].Identity = "another command of the same name"
	send("three", once)
}

func TestASignInLapsesWhileItsPageIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.browser.signedIn = []string{stranger}
		r.open(stranger, always)
		r.ok("call_site_tool", at(stranger, "search", `{}`))
		time.Sleep(31 * time.Minute)
		r.ok("call_site_tool", at(stranger, "search", `{}`), once)
		r.because("origin.sign-in")
	})
}

func TestADeclinedNavigationSuppliesNothing(t *testing.T) {
	r := newRig(t)
	r.browser.signedIn = []string{shop}
	page, scrambled := r.open(shop+"/start"), news+"/p/zneznynqr-bggre"
	page.answer = func(ctx context.Context) (gateway.Output, error) {
		_ = page.guard.Navigate(ctx, origin(shop), scrambled)
		return gateway.Output{Form: gateway.PageValue}, nil
	}
	r.contains(r.call("call_site_tool", at(shop, "search", `{"q":"marmalade-otter"}`), decline).Text, scrambled)
	r.refused("user.declined", "open_site", `{"url":"`+scrambled+`"}`, decline)
}

func TestASitesOwnSecretAsksInsideAnotherSitesAddress(t *testing.T) {
	r := newRig(t)
	const key = "tkn7Qx2LmV94ZpRb61HsDw30"
	r.open(shop).gives(gateway.PageValue, `{"token":"`+key+`","help":"`+stranger+`/reset/`+key+`"}`)
	r.ok("call_site_tool", at(shop, "search", `{}`))
	for _, harmless := range []string{stranger + "/reset/" + key, key, shop + "/" + key, stranger + "/news"} {
		r.ok("call_site_tool", at(shop, "search", `{"q":"`+harmless+`"}`))
	}
	r.refused("user.declined", "call_site_tool", at(shop, "search", `{"q":"see `+stranger+`/`+key+`"}`), decline)
	r.because("flow.recognised-value")
}
