package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/classifier"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/critic"
	"github.com/toolweir/toolweir/internal/endpoint"
	"github.com/toolweir/toolweir/internal/install"
	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/upstream"
)

// checkConfig gives the default config in place of a faulty one, so that the
// other checks can still be made.
func checkConfig(load func() (*config.Config, error)) (*config.Config, []result) {
	cfg, err := load()
	if err == nil {
		_, err = cfg.Settings()
	}
	switch {
	case err != nil:
		return new(config.Config), one(failed, "config", err.Error(), "correct the file; docs/configuration.md lists every key. The checks below use the defaults.")
	case cfg.File == "":
		path, _ := config.DefaultFile()
		return cfg, one(passed, "config", "the defaults, since there is no "+path, "")
	case cfg.Mode == "report":
		return cfg, one(warned, "config", cfg.File+" sets mode: report, so nothing is refused or asked", "remove that line once the log looks right.")
	}
	return cfg, one(passed, "config", cfg.File, "")
}

func storeCheck(cfg *config.Config) check {
	return func(ctx context.Context) []result {
		s := store.Open(cfg.Store, cfg.Log)
		defer s.Close()
		where, fix := "SQLite in "+cfg.Store, "make that file and its folder writable, with room to grow, or move a damaged file away. TOOLWEIR_HOME and store choose another place."
		if cfg.Store == "" {
			dir, _ := config.StateDir() // Ping reports the same fault
			where += dir
		} else if strings.Contains(cfg.Store, "://") { // the URL may hold a password
			where, fix = "PostgreSQL", "check that the database runs, and the URL in store. Its user must be able to create tables."
		}
		if err := s.Ping(ctx); err != nil {
			return one(failed, "store", err.Error(), fix)
		}
		return one(passed, "store", where+" can be read and written", "")
	}
}

// serverChecks start each server. client is the one that they were moved from, if any.
func serverChecks(cfg *config.Config, client string) (checks []check) {
	for _, name := range cfg.Servers.Enabled() {
		checks = append(checks, func(ctx context.Context) []result {
			spec, label := upstream.FromConfig(name, cfg.Servers[name]), name
			if client != "" {
				label += " (" + client + ")"
			}
			server := upstream.New(spec)
			defer server.Close()
			catalog, err := server.Catalog(ctx)
			if err == nil {
				return one(passed, "server", label+" lists "+plural.Of(len(catalog.Tools), "tool"), "")
			}
			fix := fmt.Sprintf("correct its entry in %s, or set disabled: true there.", cfg.File)
			if spec.URL != "" {
				fix += fmt.Sprintf(" If it needs a sign-in, run: toolweir authorize %q --config %q", name, cfg.File)
			} else if spec.Command != "" {
				fix += " It inherits only a few variables, so name any other in env."
			}
			return one(failed, "server", label+": "+err.Error(), fix)
		})
	}
	return checks
}

func judgeChecks(cfg *config.Config) (checks []check) {
	if c := cfg.Critic; c != nil {
		checks = append(checks, func(ctx context.Context) []result { return checkCritic(ctx, *c) })
	}
	for _, c := range cfg.Classifiers {
		checks = append(checks, func(ctx context.Context) []result { return checkClassifier(ctx, c) })
	}
	return checks
}

func checkCritic(ctx context.Context, c config.Critic) []result {
	opinion, err := critic.New(c).Review(ctx, gateway.Review{
		Task: "Find a kettle in the shop.", Action: "call", Source: "https://shop.example",
		Tool: "search_products", Effect: "read", Arguments: `{"query":"kettle"}`,
	})
	switch {
	case err != nil:
		return one(failed, "critic", err.Error(), endpointFix("critic.url and critic.model", c.APIKeyEnv)+" Until then, you are asked instead.")
	case !opinion.ServesTask:
		return one(warned, "critic", c.Model+" rejected a search that plainly serves its task", "choose a more capable critic.model, or expect needless questions.")
	}
	return answered("critic", c.Model+" approved a harmless call", c.URL)
}

func checkClassifier(ctx context.Context, c config.Classifier) []result {
	findings, err := classifier.New(c).Classify(ctx, "The kettle holds 1.7 litres, and ships on Tuesday.")
	switch {
	case err != nil:
		return one(failed, "classifier", err.Error(), endpointFix("the classifier's type and url", c.APIKeyEnv)+" Until then, results are refused.")
	case len(findings) > 0:
		return one(warned, "classifier", c.Type+" flagged a harmless sentence", "check its threshold, attack_label and clean_label.")
	}
	return answered("classifier", c.Type+" passed a harmless sentence", c.URL)
}

func endpointFix(keys, keyVariable string) string {
	if keyVariable != "" && os.Getenv(keyVariable) == "" {
		return "set the environment variable " + keyVariable + "."
	}
	return "check " + keys + ", and that the service runs."
}

func answered(name, detail, url string) []result {
	if remote := endpoint.Remote(url); remote != "" {
		return one(warned, name, detail+", but what it judges leaves this machine for "+remote, "use a local one, unless you trust that service.")
	}
	return one(passed, name, detail, "")
}

func clientChecks() (checks []check) {
	known := func(results []result) {
		checks = append(checks, func(context.Context) []result { return results })
	}
	for _, in := range install.Installed() {
		known(checkClient(in))
		if in.Servers == "" {
			continue
		}
		if moved, err := config.Load(in.Servers); err != nil {
			known(one(failed, "client", in.Client+": "+err.Error(), "correct that file, or run: toolweir uninstall "+in.Client))
		} else {
			checks = append(checks, serverChecks(moved, in.Client)...)
		}
	}
	if len(checks) == 0 {
		known(one(warned, "client", "toolweir is in no client's user-level config", "run toolweir install with one of: "+strings.Join(install.Clients(), ", ")+"."))
	}
	return checks
}

func checkClient(in install.Installation) []result {
	if in.Err != nil {
		return one(warned, "client", in.Client+": "+in.Err.Error(), "correct that file, if you use this client.")
	}
	if _, err := exec.LookPath(in.Command); err != nil {
		return one(failed, "client", in.Client+" starts "+in.Command+", which cannot be run", "run: toolweir install "+in.Client)
	}
	return one(passed, "client", in.Client+" has toolweir in "+in.File, "")
}
