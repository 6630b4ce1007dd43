package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/spotlight"
)

func callCommand() *cobra.Command {
	var decode bool
	cmd := &cobra.Command{
		Use:   "call URL [TOOL [JSON]]",
		Short: "Make one call to a site's tool, through the firewall",
		Long: `Call opens URL, calls TOOL with the arguments in JSON, and prints what an agent
would get. Without TOOL it lists the page's tools.

A call that needs approval asks on the terminal, and is refused without one.
It exits 0 on success, 1 on a refusal or a tool's error, and 2 on any other error.`,
		Example: `  toolweir call https://shop.example
  toolweir call https://shop.example search_products '{"query": "kettle"}' --decode`,
		Args: cobra.RangeArgs(1, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := callSite(cmd, args[0], args[1:])
			if err != nil {
				return err
			}
			text := result.Text
			if fences := spotlight.Unfence(text); decode && len(fences) > 0 && result.Rule == "" {
				text = fences[0].Body
			}
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), text); err != nil || !result.IsError {
				return err
			}
			return errFindings
		},
	}
	cmd.Flags().BoolVar(&decode, "decode", false, "print only the tool's own text, decoded and without its fence")
	return cmd
}

// callSite opens an address and, given a tool and perhaps its arguments, calls it.
func callSite(cmd *cobra.Command, address string, call []string) (gateway.Result, error) {
	site, err := origins.Parse(address)
	if err != nil {
		return gateway.Result{}, fmt.Errorf("%s: %w", address, err)
	}
	steps := []gateway.Request{request("open_site", map[string]any{"url": address})}
	if len(call) > 0 {
		arguments := jsontext.Value(append(call, "{}")[1])
		if err := json.Unmarshal(arguments, new(map[string]jsontext.Value)); err != nil {
			return gateway.Result{}, fmt.Errorf("the arguments must be a JSON object: %w", err)
		}
		steps = append(steps, request("call_site_tool", map[string]any{"site": site.String(), "tool": call[0], "arguments": arguments}))
	}
	p, err := assembleFor(cmd, address, site)
	if err != nil {
		return gateway.Result{}, err
	}
	defer p.close()
	_, task, end := p.localTask(cmd.Context(), "")
	defer end()
	var result gateway.Result
	for _, step := range steps {
		if onTerminal() {
			step.Caller.Asker = terminalAsker{}
		}
		if result = task.Call(cmd.Context(), step); result.IsError {
			break
		}
	}
	if result.Rule == policy.RuleSourceFailed || result.Rule == policy.RuleStoreFailed {
		return result, errors.New(result.Text)
	}
	return result, nil
}

// assembleFor makes a gateway for one site, which counts as named unless the
// config already says what may be done there.
func assembleFor(cmd *cobra.Command, address string, site origins.Origin) (*parts, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	if !cfg.Names(site) {
		cfg.Sites = append(cfg.Sites, config.Site{URL: address})
	}
	cfg.Servers = nil
	return assemble(cfg, nil, nil)
}

func request(tool string, arguments map[string]any) gateway.Request {
	encoded, _ := json.Marshal(arguments, jsontext.AllowInvalidUTF8(true)) // strings and valid JSON always encode
	return gateway.Request{Tool: tool, Arguments: encoded}
}

// terminalAsker puts a question to the person at the terminal.
type terminalAsker struct{}

func (terminalAsker) Ask(ctx context.Context, q gateway.Question) (gateway.Answer, error) {
	choices := "once"
	if q.Standing {
		choices = "once, task, always"
	}
	fmt.Fprintf(os.Stderr, "%s\n\nType %s, or anything else to decline: ", q.Message, choices)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- line
	}()
	select {
	case line := <-typed:
		answer, _ := gateway.ParseAnswer(strings.TrimSpace(line))
		return answer, nil
	case <-ctx.Done():
		return gateway.Decline, ctx.Err()
	}
}
