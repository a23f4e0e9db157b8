import { useQuery } from "@connectrpc/connect-query";
import { Server } from "lucide-react";
import { rpc } from "../../api/client";
import { useStatus } from "../../api/queries";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { ServerCard } from "./ServerCard";
import "./Servers.css";

export function ServersPage() {
  const query = useQuery(rpc.listServers, {});
  const connections = useStatus().data?.connections ?? [];
  return (
    <Page title="Servers" summary="Tool definitions are pinned when first seen. A change waits for your review.">
      <Loaded query={query}>
        {({ servers }) => {
          // A connection that has not listed its tools has no pins yet, but may have a sandbox to show.
          const unpinned = connections.filter(({ serverId }) => !servers.some(({ id }) => id === serverId));
          if (servers.length + unpinned.length === 0) return <NoServers />;
          return (
            <>
              {servers.map((server) => (
                <ServerCard
                  key={server.id}
                  {...server}
                  connections={connections.filter(({ serverId }) => serverId === server.id)}
                />
              ))}
              {[...Map.groupBy(unpinned, ({ server }) => server)].map(([name, group]) => (
                <ServerCard key={name} id="" name={name} identity="" tools={[]} connections={group} />
              ))}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function NoServers() {
  return (
    <div className="card">
      <Empty icon={Server} title="No servers yet">
        Run <code>agentctl install</code> to put AgentGate in front of your MCP servers. Each appears here once a client
        starts it.
      </Empty>
    </div>
  );
}
