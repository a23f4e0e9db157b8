import { useQuery } from "@connectrpc/connect-query";
import { keepPreviousData } from "@tanstack/react-query";
import { rpc } from "../../api/client";

const refreshMs = 2000;

export function useSummary(periodSeconds: number) {
  return useQuery(rpc.getSummary, { periodSeconds }, { refetchInterval: refreshMs, placeholderData: keepPreviousData });
}
