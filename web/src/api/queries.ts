import type { DescMethodUnary } from "@bufbuild/protobuf";
import { createConnectQueryKey, useQuery } from "@connectrpc/connect-query";
import { MutationCache, QueryClient } from "@tanstack/react-query";
import { toast } from "../ui/Toasts";
import { rpc } from "./client";
import { describeError } from "./errors";

const heartbeatMs = 5000;

export const queryClient = new QueryClient({
  // The daemon is on this machine, so being offline means nothing.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  mutationCache: new MutationCache({
    onError(error, _input, _result, mutation) {
      if (!mutation.meta?.showsOwnError) toast(describeError(error), "bad");
    },
    onSettled: () => void refreshState(),
  }),
});

const stateMethods: DescMethodUnary[] = [
  rpc.getStatus,
  rpc.listApprovals,
  rpc.listSessions,
  rpc.listServers,
  rpc.getPolicy,
  rpc.checkPolicy,
  rpc.listPolicyVersions,
  rpc.explainRecord,
];

/** Fetches again whatever WatchState covers, and whatever has failed. */
export async function refreshState(): Promise<void> {
  await Promise.all([
    queryClient.invalidateQueries({ predicate: (query) => query.state.status === "error" }),
    ...stateMethods.map((schema) =>
      queryClient.invalidateQueries({ queryKey: createConnectQueryKey({ schema, cardinality: undefined }) }),
    ),
  ]);
}

/** The daemon's status. Polling notices a daemon that has stalled with its streams open. */
export function useStatus() {
  return useQuery(rpc.getStatus, {}, { refetchInterval: heartbeatMs, staleTime: heartbeatMs });
}
