import { useQuery } from "@connectrpc/connect-query";
import { SquareTerminal } from "lucide-react";
import { rpc } from "../../api/client";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { SessionCard } from "./SessionCard";

export function SessionsPage() {
  const query = useQuery(rpc.listSessions, {});
  return (
    <Page title="Sessions" summary="What each running client has been exposed to, and what you have allowed it.">
      <Loaded query={query}>
        {({ sessions }) =>
          sessions.length > 0 ? (
            sessions.map((session) => <SessionCard key={session.id} session={session} />)
          ) : (
            <div className="card">
              <Empty icon={SquareTerminal} title="No sessions">
                A session starts when a client connects to a server through AgentGate, and ends when the client exits.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
