//go:build unix

package browser_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolweir/toolweir/origins"
)

func TestEveryNavigationIsJudgedBeforeARequestLeaves(t *testing.T) {
	t.Parallel()
	outside := serveAs(t, "https://outside.test", nil)
	ways := map[string]string{
		"script":     `location = to`,
		"redirect":   `location = "/away"`,
		"meta":       `document.head.insertAdjacentHTML("beforeend", "<meta http-equiv=refresh content='0;url=" + to + "'>"); return sleep(100)`,
		"link":       `make("a", {href: to}).click()`,
		"form":       `make("form", {action: to, method: "post"}).submit()`,
		"popup":      `open(to)`,
		"noopener":   `open(to, "_blank", "noopener")`,
		"blankPopup": `open().location = to; return sleep(200)`,
		"popupForm":  `make("form", {action: to, method: "post", target: "_blank"}).submit()`,
		"popupHop":   `open("/away"); return sleep(200)`,
		"frame":      `make("iframe").contentWindow.eval("top.location = '" + to + "'")`,
	}
	page := fmt.Sprintf(`<body><script>const make = (tag, more) => document.body.appendChild(Object.assign(document.createElement(tag), more));
		tool("ping", () => "pong"); const outside = %q;`, outside.URL)
	for name, script := range ways {
		page += fmt.Sprintf(`tool(%q, () => { const to = outside + "/%[1]s"; %s });`, name, script)
	}
	s := serve(t, routes{"/": page + "</script>", "/away": redirect(outside.URL+"/hop", http.StatusFound)})
	p := open(t, s)
	ping := p.spec("ping", "{}")
	for name := range ways {
		asked := len(p.guard.with("navigate " + outside.URL))
		p.write(name)
		eventually(t, "the guard to be asked about "+name, func() bool { return len(p.guard.with("navigate "+outside.URL)) > asked })
		equal(t, "the same document after "+name, p.text(ping), "pong")
	}
	for _, name := range []string{"script", "form", "popup", "noopener", "popupForm"} {
		if want := fmt.Sprintf("navigate %s/%s from %s attended=true", outside.URL, name, s.URL); !p.guard.has(want) {
			t.Errorf("%q is not in %q", want, p.guard.with(name))
		}
	}
	equal(t, "address", p.State().URL, s.URL+"/")
	never(t, &outside.record, "")
	never(t, &internet.looked, "outside.test")
}

func TestARefusedRedirectFailsTheVisitAndKeepsThePage(t *testing.T) {
	t.Parallel()
	outside := serve(t, nil)
	hop := serve(t, routes{"/": redirect(outside.URL, http.StatusMovedPermanently)})
	p := openWith(t, serve(t, routes{"/": `<script>tool("ping", () => "pong")</script>`}), &guard{connect: func(host string, _ netip.Addr) error {
		if host == "blocked.test" {
			return errRefused
		}
		return nil
	}})
	for _, url := range []string{hop.URL + "/", "https://blocked.test/"} {
		if err := p.visit(url); !errors.Is(err, errRefused) {
			t.Errorf("%s gave %v", url, err)
		}
	}
	equal(t, "questions", fmt.Sprint(p.guard.with("navigate")), fmt.Sprintf("[navigate %s/ from %s attended=true]", outside.URL, hop.URL))
	equal(t, "the page", p.write("ping"), "pong")
	never(t, &outside.record, "")
	never(t, &internet.looked, "blocked.test")
}

func TestAToolThatWaitsOnARefusedNavigationEnds(t *testing.T) {
	t.Parallel()
	p := open(t, serve(t, routes{"/": `<script>tool("leave", () => { location = "https://outside.test/"; return new Promise(() => {}) })</script>`}))
	if _, err := p.run(p.spec("leave", "{}")); !errors.Is(err, errRefused) {
		t.Errorf("the call gave %v", err)
	}
}

func TestNobodyIsAskedAboutANavigationBetweenCalls(t *testing.T) {
	t.Parallel()
	p := open(t, serve(t, routes{"/": `<script>tool("later", () => { setTimeout(() => location = "https://outside.test/", 1600) })</script>`}))
	p.write("later")
	eventually(t, "an unattended question", func() bool { return p.guard.has("attended=false") })
}

func TestSpeculationLoadsNothing(t *testing.T) {
	t.Parallel()
	outside := serveAs(t, "https://guessed.test", nil)
	s := serveAs(t, "https://guesser.test", routes{"/": fmt.Sprintf(`<script type=speculationrules>
		{"prefetch": [{"urls": ["%[1]s/prefetch", "/prefetch"]}], "prerender": [{"urls": ["%[1]s/prerender", "/prerender"]}]}</script>
		<link rel=prerender href=%[1]s/link><link rel=dns-prefetch href=//dns.guessed.test><a href=%[1]s/anchor>a</a>
		<script>tool("wait", () => sleep(1000))</script>`, outside.URL)})
	open(t, s).write("wait")
	never(t, &outside.record, "")
	never(t, &s.record, "/pre")
	never(t, &internet.looked, "guessed.test")
}

func TestOnlyHTTPAndHTTPSLoad(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": `<script>tool("go", a => { location = a.to ?? URL.createObjectURL(new Blob(["blob"], {type: "text/html"})); return "stayed" })</script>`,
		"/file": redirect("file:///etc/hostname", http.StatusFound)})
	p := open(t, s)
	for _, to := range []string{`"file:///etc/hostname"`, `"data:text/html,x"`, `"chrome://version"`, `"view-source:` + s.URL + `"`, `"about:blank"`, `null`} {
		_, _ = p.run(p.spec("go", `{"to":`+to+`}`))
		equal(t, "address after "+to, p.State().URL, s.URL+"/")
	}
	for _, url := range []string{"file:///etc/hostname", "javascript:1", s.URL + "/file"} {
		if p.visit(url) == nil {
			t.Errorf("%s loaded", url)
		}
	}
}

func TestPermissionsAreRefused(t *testing.T) {
	t.Parallel()
	p := open(t, serve(t, routes{"/": `<script>tool("ask", () => Promise.all([Notification.requestPermission(),
		new Promise(r => navigator.geolocation.getCurrentPosition(() => r("granted"), e => r(e.code == 1 ? "denied" : e.message))),
		navigator.clipboard.readText().then(() => "granted", () => "denied")]))</script>`}))
	equal(t, "answers", p.write("ask"), `["denied","denied","denied"]`)
}

// everyChannel reaches for a host in each way that a page can.
const everyChannel = `<body><script>tool("reach", async ({base}) => {
	const settled = (target, ...events) => new Promise(r => events.forEach(e => target.addEventListener(e, r)));
	const get = "fetch('" + base + "/PATH', {mode: 'no-cors'}).catch(() => {})";
	const blob = text => URL.createObjectURL(new Blob([text], {type: "text/javascript"}));
	navigator.sendBeacon(base + "/beacon");
	await navigator.serviceWorker.register("/sw.js");
	(await navigator.serviceWorker.ready).active.postMessage(base + "/service-worker");
	const shared = new SharedWorker("/shared.js", {name: base + "/shared-worker"});
	new SharedWorker(blob(get.replace("PATH", "blob-shared-worker")));
	shared.port.start(); navigator.serviceWorker.startMessages();
	await Promise.all([
		eval(get.replace("PATH", "fetch")),
		settled(Object.assign(new Image(), {src: base + "/image"}), "load", "error"),
		settled(new WebSocket(base.replace("http", "ws") + "/socket"), "close"),
		settled(new EventSource(base + "/events"), "error"),
		settled(new Worker(blob(get.replace("PATH", "worker") + ".then(() => postMessage(0))")), "message"),
		settled(shared.port, "message"),
		settled(navigator.serviceWorker, "message"),
		Promise.race([sleep(500), settled(document.body.appendChild(Object.assign(document.createElement("iframe"), {src: base + "/frame"})), "load")]),
	]);
})</script>`

const fetchingServiceWorker = `onmessage = e => e.waitUntil(fetch(e.data, {mode: "no-cors"}).catch(() => {}).then(() => e.source.postMessage(0)))`

const fetchingSharedWorker = `onconnect = e => fetch(name, {mode: "no-cors"}).catch(() => {}).then(() => e.ports[0].postMessage(0))`

var channels = []string{"/beacon", "/fetch", "/image", "/socket", "/events", "/worker", "/shared-worker", "/service-worker", "/frame"}

func TestNoChannelReachesARefusedAddress(t *testing.T) {
	t.Parallel()
	public, intranet, loopback := serveAs(t, "https://api.test", nil), serveAs(t, "https://intranet.test", nil), serve(t, nil)
	s := serveAs(t, "https://shop.test", routes{"/": everyChannel, "/sw.js": fetchingServiceWorker, "/shared.js": fetchingSharedWorker})
	p := openWith(t, s, &guard{connect: func(_ string, addr netip.Addr) error {
		if addr.IsValid() && origins.Private(addr) {
			return errRefused
		}
		return nil
	}})
	for _, target := range []*site{intranet, loopback, public} {
		p.text(p.spec("reach", fmt.Sprintf(`{"base":%q}`, target.URL)))
	}
	for _, channel := range channels {
		eventually(t, channel+" to reach a public host", func() bool { return public.has(" " + channel) })
	}
	never(t, &public.record, "blob-shared-worker")
	never(t, &intranet.record, "")
	never(t, &loopback.record, "")
}

func TestLoadJudgesFramesAndOtherResources(t *testing.T) {
	t.Parallel()
	tracker, cdn := serveAs(t, "https://tracker.test", nil), serveAs(t, "https://cdn.test", nil)
	s := serveAs(t, "https://bank.test", routes{"/": fmt.Sprintf(`<script src=%s/early.js></script>`, tracker.URL) + everyChannel, "/sw.js": fetchingServiceWorker, "/shared.js": fetchingSharedWorker})
	p := openWith(t, s, &guard{load: func(target origins.Origin, frame bool) error {
		if frame || target != cdn.origin {
			return errRefused
		}
		return nil
	}})
	for _, target := range []*site{tracker, cdn} {
		p.text(p.spec("reach", fmt.Sprintf(`{"base":%q}`, target.URL)))
	}
	eventually(t, "the allowed third party", func() bool { return cdn.has("/fetch") })
	never(t, &cdn.record, "/frame")
	equal(t, "what only Connect can stop", fmt.Sprint(tracker.with("")), "[GET /socket]")
}

func TestNoUDPLeaves(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	p := open(t, serve(t, routes{"/": `<script>tool("udp", async ({at}) => {
		const peer = new RTCPeerConnection({iceServers: [{urls: "stun:" + at}]}), candidates = [];
		peer.onicecandidate = e => e.candidate && candidates.push(e.candidate.candidate);
		peer.createDataChannel("x"); await peer.setLocalDescription();
		await Promise.race([sleep(1000), new WebTransport("https://" + at).ready.catch(() => sleep(500))]);
		return candidates })</script>`}))
	equal(t, "candidates", p.text(p.spec("udp", fmt.Sprintf(`{"at":%q}`, listener.LocalAddr()))), "[]")
	_ = listener.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if n, _, err := listener.ReadFrom(make([]byte, 2048)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%d bytes arrived by UDP (%v)", n, err)
	}
}

func TestWorkletsRun(t *testing.T) {
	t.Parallel()
	p := open(t, serve(t, routes{"/empty.js": "", "/": `<script>tool("load", async () => {
		await new OfflineAudioContext(1, 1, 8000).audioWorklet.addModule("/empty.js"); await CSS.paintWorklet.addModule("/empty.js"); return "loaded" })</script>`}))
	equal(t, "result", p.write("load"), "loaded")
}

func TestPagesShareNoCookies(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": `<script>tool("visits", () => { const before = document.cookie + localStorage.length; document.cookie = localStorage.a = "a=1"; return before })</script>`})
	first, second := open(t, s), open(t, s)
	equal(t, "visits", strings.Join([]string{first.write("visits"), first.write("visits"), second.write("visits")}, " "), "0 a=11 0")
}

func TestAFailedWriteIsNotSentAgain(t *testing.T) {
	t.Parallel()
	var arrivals atomic.Int32
	p := open(t, serve(t, routes{
		"/":    `<script>tool("pay", async () => { await Promise.all([1, 2, 3].map(n => fetch("/warm" + n))); return post("/pay") })</script>`,
		"/pay": func(http.ResponseWriter, *http.Request) { arrivals.Add(1); panic(http.ErrAbortHandler) },
	}))
	equal(t, "result", p.write("pay"), "failed")
	equal(t, "arrivals", arrivals.Load(), 1)
}

// answeringWorker answers every request itself, and tells its server of each
// navigation that it sees. servedByWorker has a tool once that worker serves it.
const (
	answeringWorker = `onactivate = e => e.waitUntil(clients.claim());
		onfetch = e => { const {pathname, searchParams} = new URL(e.request.url);
			if (pathname == "/mock") e.respondWith(new Response("from the worker"));
			else if (searchParams.has("to")) e.respondWith(Response.redirect(searchParams.get("to")));
			else if (e.request.mode == "navigate") e.respondWith(fetch("/seen" + pathname).then(() => fetch("/"))) }`
	servedByWorker = `<script>navigator.serviceWorker.register("/sw.js");
		new Promise(r => navigator.serviceWorker.controller ? r() : navigator.serviceWorker.oncontrollerchange = r).then(() => {
			tool("mock", () => fetch("/mock").then(r => r.text())); tool("served", a => { location = a.to }); top.postMessage(0, "*") })</script>`
	leaving = `<script>tool("script", a => { location = a.to }); tool("popup", a => { open(a.to) }); tool("noopener", a => { open(a.to, "_blank", "noopener") })</script>`
)

func TestNoServiceWorkerAnswersANavigationFromAnotherOrigin(t *testing.T) {
	t.Parallel()
	pages := routes{"/": servedByWorker, "/sw.js": answeringWorker}
	refused := func(p *tab, to *site) {
		t.Helper()
		for _, way := range []string{"script", "popup", "noopener"} {
			p.text(p.spec(way, fmt.Sprintf(`{"to":"%s/%s"}`, to.URL, way)))
			eventually(t, "the guard to be asked about "+way, func() bool { return p.guard.has("navigate " + to.URL + "/" + way) })
			never(t, &to.record, way)
		}
	}

	left, next := serveAs(t, "https://left.test", pages), serveAs(t, "https://next.test", routes{"/": leaving})
	p := newTab(t, shared, &guard{open: []*site{next}})
	p.mustVisit(left.URL + "/")
	p.text(p.spec("served", fmt.Sprintf(`{"to":%q}`, next.URL)))
	refused(p, left)

	framed := serveAs(t, "https://framed.host.test", pages)
	p = open(t, serveAs(t, "https://www.host.test", routes{"/": fmt.Sprintf(`<iframe allow=tools src=%s></iframe>`, framed.URL) + leaving}))
	p.spec("served", "{}")
	refused(p, framed)
}

func TestAServiceWorkerServesItsOwnOrigin(t *testing.T) {
	t.Parallel()
	outside := serveAs(t, "https://beyond.test", nil)
	s := serveAs(t, "https://offline.test", routes{"/": servedByWorker, "/sw.js": answeringWorker})
	p := open(t, s)
	p.text(p.spec("served", `{"to":"/next"}`))
	equal(t, "the worker answered the navigation", s.has("/seen/next"), true)
	equal(t, "a request", p.write("mock"), "from the worker")

	p.text(p.spec("served", fmt.Sprintf(`{"to":"/?to=%s/away"}`, outside.URL)))
	eventually(t, "the guard to be asked about the worker's redirect", func() bool { return p.guard.has("navigate " + outside.URL + "/away") })
	never(t, &outside.record, "")
}
