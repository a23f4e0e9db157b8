import { useQuery } from "@connectrpc/connect-query";
import { Server } from "lucide-react";
import { useState } from "react";
import { rpc } from "../../api/client";
import { useStatus } from "../../api/queries";
import type { Connection, PinnedServer } from "../../api/types";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { needsReview } from "./pins";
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
              <Pinned servers={servers} connections={connections} />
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

function Pinned({ servers, connections }: { servers: PinnedServer[]; connections: Connection[] }) {
  // Those that needed review on arrival come first. The order then holds, so no button moves under the pointer.
  const [urgent] = useState(() => new Set(servers.filter(({ tools }) => tools.some(needsReview)).map(({ id }) => id)));
  return servers
    .toSorted((a, b) => Number(urgent.has(b.id)) - Number(urgent.has(a.id)))
    .map((server) => (
      <ServerCard
        key={server.id}
        {...server}
        connections={connections.filter(({ serverId }) => serverId === server.id)}
      />
    ));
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
