package control

import (
	"os"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/audit/audittest"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
	"github.com/agentgate-mcp/agentgate/proto/agentgate/v1/agentgatev1connect"
)

// The Control Center makes these calls, and agentctl does not.
func TestAuditSummaryAndVerification(t *testing.T) {
	dir := home.Dir(t.TempDir())
	if err := audittest.Fill(dir, 3000, time.Hour); err != nil {
		t.Fatal(err)
	}
	log, err := audit.Open(dir, audit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	api, server := &Service{auditAPI: auditAPI{log}}, connect.NewServer(explainErrors)
	agentgatev1connect.RegisterControlServiceHandler(server, api)
	client := agentgatev1connect.NewControlServiceClient(connect.NewClient(connectinprocess.New(server)))
	verify := func() (responses []*pb.VerifyLogResponse) {
		stream, err := client.VerifyLog(t.Context(), &pb.VerifyLogRequest{})
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Close()
		for response, err := stream.Receive(); err == nil; response, err = stream.Receive() {
			responses = append(responses, response)
		}
		return responses
	}

	all, _ := api.GetSummary(t.Context(), &pb.GetSummaryRequest{})
	half, _ := api.GetSummary(t.Context(), &pb.GetSummaryRequest{PeriodSeconds: 1800})
	if some := half.GetTotal().GetAllowed(); some == 0 || some >= all.GetTotal().GetAllowed() {
		t.Errorf("all: %v; half: %v", all.GetTotal(), half.GetTotal())
	}
	if _, err := api.GetRecord(t.Context(), &pb.GetRecordRequest{Id: 3001}); connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("a record past the end: %v", err)
	}
	if got := verify(); len(got) != 2 || got[0].GetDone() || !got[1].GetDone() || got[1].GetChecked() != 3000 || got[1].GetProblem() != "" {
		t.Errorf("an intact log: %v", got)
	}

	if err := os.Remove(dir.Join("audit.key")); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second time, it is the new log's unacknowledged damage
		if got := verify(); len(got) != 1 || !strings.Contains(got[0].GetProblem(), "audit.key") {
			t.Errorf("a damaged log: %v", got)
		}
	}
}
