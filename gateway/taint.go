package gateway

import (
	"crypto/rand"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
)

// taint notes what a delivered text teaches the agent, and gives the entries that keep it.
func (j *job) taint(in incoming, text string, suspicious bool) (entries []Entry) {
	personal, marks := j.task.taint.Load().Observe(in.source, text)
	switch {
	case in.origin.IsZero():
		entries = j.private(in.source, "an upstream server")
	case j.main.signedIn:
		entries = j.private(in.source, "signed in")
	case personal:
		entries = j.private(in.source, "returned personal data or a secret")
	}
	// Only a task that can move to another gateway needs its marks stored.
	if len(marks) > 0 && j.task.info.Owner != "" {
		value, _ := json.Marshal(marks, lenient)
		entries = append(entries, j.state.entry(KindMarks, in.source, digest(string(value)), string(value)))
	}
	if suspicious {
		entries = append(entries, j.state.entry(KindSuspicion, "", "", rand.Text()))
	}
	return entries
}

func (j *job) private(source, why string) []Entry {
	if j.state.has(KindPrivate, source, "") {
		return nil
	}
	return []Entry{j.state.entry(KindPrivate, source, "", why)}
}

// noteSending remembers what an allowed action sends, if it could hold private
// data, so that neither an echo of it nor a page can carry it further unasked.
// Without a browser, there is no address to carry it.
func (j *job) noteSending(a *action) {
	if j.gateway.browser != nil && a.outbound != nil && !a.supplied && len(j.privateSources("")) > 0 {
		j.task.taint.Load().Sent(a.Source, *a.outbound)
	}
}

// address is a canonical URL, and its origin.
type address struct {
	origin origins.Origin
	url    string
}

// dictated gives the addresses at other sites that the agent made up for a site's
// tool while it held private data. A tool that loads one carries that data there.
func (j *job) dictated(a *action) (found []address) {
	if a.origin.IsZero() || j.off(policy.Flows) {
		return nil
	}
	for o, url := range a.outbound.URLs() {
		if !o.SameSite(a.origin) && len(j.privateSources(o.String())) > 0 && !j.userGave(url) && !j.task.taint.Load().Supplied(url) {
			found = append(found, address{o, url})
		}
	}
	return found
}

// unapprovedHosts gives the hosts of the dictated addresses, unless the user has seen them.
func (a *action) unapprovedHosts() (hosts []string) {
	if !a.approved {
		for _, d := range a.dictated {
			hosts = append(hosts, d.origin.Host())
		}
	}
	return hosts
}
