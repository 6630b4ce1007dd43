package devtools

// Method is a DevTools command. Only this file can make one, so the list below
// is all that the gateway can ask of a browser.
type Method struct{ name string }

// The commands, in the protocol's own words.
var (
	GetVersion          = Method{"Browser.getVersion"}
	GrantPermissions    = Method{"Browser.grantPermissions"}
	SetDownloadBehavior = Method{"Browser.setDownloadBehavior"}

	GetFrameOwner = Method{"DOM.getFrameOwner"}
	ResolveNode   = Method{"DOM.resolveNode"}

	ContinueRequest  = Method{"Fetch.continueRequest"}
	ContinueWithAuth = Method{"Fetch.continueWithAuth"}
	EnableFetch      = Method{"Fetch.enable"}
	FailRequest      = Method{"Fetch.failRequest"}
	FulfillRequest   = Method{"Fetch.fulfillRequest"}

	BypassServiceWorker = Method{"Network.setBypassServiceWorker"}
	EnableNetwork       = Method{"Network.enable"}

	AddScript              = Method{"Page.addScriptToEvaluateOnNewDocument"}
	CreateIsolatedWorld    = Method{"Page.createIsolatedWorld"}
	EnablePage             = Method{"Page.enable"}
	HandleDialog           = Method{"Page.handleJavaScriptDialog"}
	Navigate               = Method{"Page.navigate"}
	RemoveScript           = Method{"Page.removeScriptToEvaluateOnNewDocument"}
	SetPrerenderingAllowed = Method{"Page.setPrerenderingAllowed"}
	StopLoading            = Method{"Page.stopLoading"}

	CallFunction       = Method{"Runtime.callFunctionOn"}
	EnableRuntime      = Method{"Runtime.enable"}
	Resume             = Method{"Runtime.runIfWaitingForDebugger"}
	SetAsyncStackDepth = Method{"Runtime.setAsyncCallStackDepth"}
	TerminateExecution = Method{"Runtime.terminateExecution"}

	ClearCookies = Method{"Storage.clearCookies"}
	GetCookies   = Method{"Storage.getCookies"}
	SetCookies   = Method{"Storage.setCookies"}

	CloseTarget    = Method{"Target.closeTarget"}
	CreateContext  = Method{"Target.createBrowserContext"}
	CreateTarget   = Method{"Target.createTarget"}
	Detach         = Method{"Target.detachFromTarget"}
	DisposeContext = Method{"Target.disposeBrowserContext"}
	SetAutoAttach  = Method{"Target.setAutoAttach"}

	EnableWebMCP = Method{"WebMCP.enable"}
)
