package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func newRoutesCommand() *cobra.Command {
	return group("routes", "Save remote servers for clients that agentctl install does not know",
		newRoutesAddCommand(), newRoutesListCommand(), newRoutesRemoveCommand())
}

func newRoutesAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME URL",
		Short: "Save a remote server, and print the URL to give the client",
		Long:  "Save a remote server, and print the URL to give the client.\nThat URL ends with the route's secret. Adding the same route again prints the same URL.",
		Args:  cobra.ExactArgs(2),
	}
	agent := cmd.Flags().String("agent", "", "the `LABEL` that a rule's agents condition matches")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		route := routes.Route{Name: args[0], URL: args[1], Agent: *agent}
		if err := route.Check(); err != nil {
			return usagef("the route cannot be saved: %w", err)
		}
		var id string
		var saved routes.File
		err := changeRoutes(cmd, pb.ChangeAddRoute, routes.ID(route.Name), func(f *routes.File) error {
			id = f.Add(route)
			saved = *f
			return nil
		})
		if err != nil {
			return err
		}
		client, err := daemon(cmd.Context())
		if err != nil {
			return err
		}
		proxy, err := awaitProxy(cmd.Context(), client, anyPort)
		if err != nil {
			return fmt.Errorf("the route %s is saved, but %w", id, err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Saved the route %s. Give the client this URL:\n", id)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), routes.Address{Listen: proxy.GetListen(), Path: proxy.GetPath()}.URL(id, saved.Routes[id]))
		return err
	}
	return cmd
}

func changeRoutes(cmd *cobra.Command, change, subject string, edit func(*routes.File) error) error {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	if _, err := ask(cmd, controlClient.Permit, &pb.PermitRequest{Change: change, Subject: subject}); err != nil {
		return err
	}
	return routes.Update(dir, edit)
}

func newRoutesListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the saved routes and their logins", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := ask(cmd, controlClient.GetStatus, &pb.GetStatusRequest{})
		if err != nil {
			return err
		}
		saved := status.GetProxy().GetRoutes()
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), saved...)
		}
		t := newTable(cmd.OutOrStdout(), "ROUTE", "SERVER", "AGENT", "LOGIN")
		for _, route := range saved {
			t.row(routeCells(route)...)
		}
		return t.Flush()
	}
	return cmd
}

func routeCells(route *pb.SavedRoute) []string {
	state := map[string]string{login.StateActive: "logged in", login.StateNeeded: "needs a login"}[route.GetLogin()]
	return []string{route.GetId(), route.GetOrigin(), route.GetAgent(), state}
}

func newRoutesRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove ROUTE",
		Short: "Remove a saved route, and its login unless another route shares that",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id := args[0]
			err := changeRoutes(cmd, pb.ChangeRemoveRoute, id, func(f *routes.File) error {
				if _, found := f.Routes[id]; !found {
					return f.Missing(id)
				}
				f.Remove(id)
				return nil
			})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Removed the route %s.\n", termtext.Line(id))
			}
			return err
		},
	}
}
