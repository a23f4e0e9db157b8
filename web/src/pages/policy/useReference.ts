import { useQuery } from "@connectrpc/connect-query";
import { rpc } from "../../api/client";

/** The schema and the templates, which are built into the daemon. */
export function useReference() {
  return useQuery(rpc.getPolicyReference, {}, { staleTime: Number.POSITIVE_INFINITY });
}
