package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/cli/selftest"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	proxyTimeout = 30 * time.Second
	// The daemon tells of an old failure until it has noticed the new routes.
	proxyGrace = 2 * time.Second
	proxyPoll  = 25 * time.Millisecond
)

func newSelfTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:    selftest.Server,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return selftest.Serve(cmd.InOrStdin(), cmd.OutOrStdout()) },
	}
}

type testedCall struct {
	outcome     string
	containment *pb.Containment
}

// testCall passes if the call was judged and recorded, whatever the policy made of it.
func testCall(ctx context.Context, client controlClient, shim string, flags []string) (call testedCall, err error) {
	newest := &pb.ListRecordsRequest{Limit: 1, Filter: &pb.RecordFilter{Kinds: []string{pb.KindCall}, Server: selftest.Server, Method: "tools/call"}}
	before, err := client.ListRecords(ctx, &pb.ListRecordsRequest{Limit: 1, Brief: true})
	if err != nil {
		return call, err
	}
	err = selftest.Call(ctx, shim, flags, func(refusal string) error {
		after, err := client.ListRecords(ctx, newest)
		if err != nil {
			return err
		}
		if len(after.GetRecords()) == 0 || after.GetRecords()[0].GetId() <= before.GetHeadId() {
			return fmt.Errorf("a test call through %s was not recorded: %s", shim, cmp.Or(refusal, "that shim does not talk to this daemon"))
		}
		record := after.GetRecords()[0]
		call.outcome = fmt.Sprintf("a test call went through %s and is event %d in the log%s", shim, record.GetId(), when(refusal != "", ", refused by "+record.GetRule()))
		status, err := client.GetStatus(ctx, &pb.GetStatusRequest{})
		for _, connection := range status.GetConnections() {
			if connection.GetId() == record.GetConnection() {
				call.containment = connection.GetContainment()
			}
		}
		return err
	})
	return call, err
}

var anyPort = routes.Address{Listen: "127.0.0.1:0"}

// awaitProxy returns once the daemon's own proxy holds the address.
func awaitProxy(ctx context.Context, client controlClient, address routes.Address) (*pb.Proxy, error) {
	_, port, _ := net.SplitHostPort(address.HostPort())
	for began := time.Now(); ; time.Sleep(proxyPoll) {
		status, err := client.GetStatus(ctx, &pb.GetStatusRequest{})
		proxy, waited := status.GetProxy(), time.Since(began)
		if err != nil || proxy.GetState() == pb.ProxyRunning && (port == "0" || strings.HasSuffix(proxy.GetListen(), ":"+port)) {
			return proxy, err
		}
		if waited > proxyTimeout || waited > proxyGrace && proxy.GetState() != pb.ProxyStarting {
			if proxy.GetProblem() == "" {
				return nil, errors.New("the proxy does not run with the saved settings; run: agentctl daemon stop")
			}
			return nil, fmt.Errorf("the proxy does not run: %s\nTo use another port, run: agentctl install --http-listen 127.0.0.1:PORT", proxy.GetProblem())
		}
	}
}
