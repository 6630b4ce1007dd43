package devtools

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// A Method can be made only in this package, so its source is the whole list.
// Adding to it widens what the gateway can do in the user's browser.
func TestOnlyTheListedMethodsCanBeSent(t *testing.T) {
	allowed := strings.Fields(`
		Browser.getVersion Browser.grantPermissions Browser.setDownloadBehavior
		DOM.getFrameOwner DOM.resolveNode
		Fetch.continueRequest Fetch.continueWithAuth Fetch.enable Fetch.failRequest Fetch.fulfillRequest
		Network.enable Network.setBypassServiceWorker
		Page.addScriptToEvaluateOnNewDocument Page.createIsolatedWorld Page.enable Page.handleJavaScriptDialog
		Page.navigate Page.removeScriptToEvaluateOnNewDocument Page.setPrerenderingAllowed Page.stopLoading
		Runtime.callFunctionOn Runtime.enable Runtime.runIfWaitingForDebugger Runtime.setAsyncCallStackDepth Runtime.terminateExecution
		Storage.clearCookies Storage.getCookies Storage.setCookies
		Target.closeTarget Target.createBrowserContext Target.createTarget Target.detachFromTarget
		Target.disposeBrowserContext Target.setAutoAttach
		WebMCP.enable`)
	var made []string
	files, _ := filepath.Glob("*.go")
	for _, file := range slices.DeleteFunc(files, func(f string) bool { return strings.HasSuffix(f, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, literal := range regexp.MustCompile(`\bMethod\{(.*?)\}`).FindAllSubmatch(source, -1) {
			made = append(made, strings.Trim(string(literal[1]), `"`))
		}
	}
	if slices.Sort(made); !slices.Equal(made, allowed) {
		t.Errorf("the methods are\n%q, and not\n%q", made, allowed)
	}
}

func TestOversizedMessagesGetAStandIn(t *testing.T) {
	event, reply := strings.Repeat("x", 2*maxEvent), strings.Repeat("x", maxMessage)
	for _, c := range [][2]string{
		{`{"id":1,"result":"` + event + `"}`, ""},
		{`{"method":"Fetch.requestPaused","params":"` + event + `"}`, ""},
		{`{"id":7,"result":"` + reply + `"}`, `{"id":7,"error":{"code":-31999}}`},
		{`{"method":"A.b","params":{"requestId":"r.1","x":"` + event + `","sessionId":"forged"},"sessionId":"S"}`,
			`{"method":"A.b","params":{"tooLarge":true,"requestId":"r.1"},"sessionId":"S"}`},
	} {
		if c[1] == "" {
			c[1] = c[0]
		}
		got, err := io.ReadAll(bound(io.NopCloser(strings.NewReader(c[0] + "\x00{}\x00"))))
		if err != nil || string(got) != c[1]+"\x00{}\x00" {
			t.Errorf("%.40s became %.100q (%v)", c[0], got, err)
		}
	}
}

func FuzzStandIn(f *testing.F) {
	f.Add([]byte(`{"method":"A.b","params":{"requestId":"1`), []byte(`"},"sessionId":"S\"}`))
	f.Fuzz(func(t *testing.T, head, tail []byte) {
		if message, ended := bytes.CutSuffix(standIn(head, tail), []byte{0}); !ended || !jsontext.Value(message).IsValid() {
			t.Errorf("%q is no message", message)
		}
	})
}
