package command

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentgate-mcp/agentgate/cli/authorize"
	"github.com/agentgate-mcp/agentgate/cli/browser"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newLoginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Log in to a remote server, in a browser",
		Long:  "Log in to the remote server of a saved route, with OAuth.\nAgentGate keeps the tokens and renews them; the client is not given them.",
		Args:  cobra.ExactArgs(1),
	}
	var o authorize.Options
	printOnly := cmd.Flags().Bool("print", false, "print the link instead of opening it")
	cmd.Flags().StringSliceVar(&o.Scopes, "scope", nil, "ask for these `SCOPES`, not those that the server advertises")
	cmd.Flags().StringVar(&o.ClientID, "client-id", "", "use the client that you registered under this `ID`")
	hasSecret := cmd.Flags().Bool("client-secret-stdin", false, "read that client's secret from standard input")
	cmd.Flags().StringVar(&o.RedirectURL, "redirect-url", "", "the loopback `URL` that the client was registered with")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *hasSecret && o.ClientID == "" {
			return usagef("--client-secret-stdin needs --client-id")
		}
		dir, id, route, err := permittedLogin(cmd, pb.ChangeLogin, args[0])
		if err != nil {
			return err
		}
		for name := range route.Headers {
			if strings.EqualFold(name, "Authorization") {
				return fmt.Errorf("the route %q sends an Authorization header of its own, so it would not use a login", id)
			}
		}
		if *hasSecret {
			if o.ClientSecret, err = readSecret(cmd); err != nil {
				return err
			}
		}
		if o.Previous, err = login.For(dir, route.URL).Read(); err != nil {
			return err
		}
		o.Route = route
		o.Show = func(link, redirectURL string) { showLogin(cmd, link, redirectURL, *printOnly) }
		// The old tokens are not revoked: some servers would end the new ones with them.
		o.Keep = func(fresh login.Login) error { return routes.KeepLogin(cmd.Context(), dir, route.URL, fresh) }
		if err := authorize.Run(cmd.Context(), o); err != nil {
			return fmt.Errorf("cannot log in to %s: %w", id, err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Logged in to %s. If a client gave up on this server, reconnect it.\n", termtext.Line(id))
		return nil
	}
	return cmd
}

func readSecret(cmd *cobra.Command) (string, error) {
	var secret []byte
	var err error
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		fmt.Fprint(cmd.ErrOrStderr(), "Client secret: ")
		secret, err = term.ReadPassword(stdin)
		fmt.Fprintln(cmd.ErrOrStderr())
	} else {
		secret, err = io.ReadAll(cmd.InOrStdin())
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(secret), "\ufeff"))
	if err == nil && text == "" {
		return "", usagef("the client secret is empty")
	}
	return text, err
}

// showLogin always prints the link, alone on stdout, in case the browser is not the right one.
func showLogin(cmd *cobra.Command, link, redirectURL string, printOnly bool) {
	advice := "Open this link to log in:"
	if forward := browser.ForwardingCommand(redirectURL); forward != "" {
		advice = fmt.Sprintf("On your own machine, run\n\n    %s\n\nand open this link there:", forward)
	} else if !printOnly && browser.Open(link) == nil {
		advice = "Log in with the browser that has opened, or open this link:"
	}
	fmt.Fprintln(cmd.ErrOrStderr(), advice)
	fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(link))
}

func newLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout NAME",
		Short: "Revoke and delete the login to a remote server",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, id, route, err := permittedLogin(cmd, pb.ChangeLogout, args[0])
			if err != nil {
				return err
			}
			ended, err := login.For(dir, route.URL).Take(cmd.Context())
			if err != nil {
				return err
			}
			report := "Logged out of %s.\n"
			if ended.Tokens.Access == "" {
				report = "There was no login to %s.\n"
			}
			fmt.Fprintf(cmd.OutOrStdout(), report, termtext.Line(id))
			if err := ended.Revoke(cmd.Context()); err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "The tokens are deleted here, but were not revoked: %s.\nYou can end AgentGate's access in your account there.\n", termtext.Line(err.Error()))
			}
			return nil
		},
	}
}

// permittedLogin finds the route that a name means, and has the daemon permit the change to its login.
func permittedLogin(cmd *cobra.Command, change, name string) (dir home.Dir, id string, route routes.Route, err error) {
	if dir, err = home.Locate(); err != nil {
		return dir, id, route, err
	}
	saved, err := routes.Saved(dir)
	if err == nil {
		id, err = saved.Named(name)
	}
	if err != nil {
		return dir, id, route, err
	}
	_, err = ask(cmd, controlClient.Permit, &pb.PermitRequest{Change: change, Subject: id})
	return dir, id, saved.Routes[id], err
}
