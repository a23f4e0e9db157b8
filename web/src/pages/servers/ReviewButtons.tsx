import { useMutation } from "@connectrpc/connect-query";
import { rpc } from "../../api/client";
import type { PinnedTool } from "../../api/types";
import { useArmed } from "../../hooks/useArmed";
import { Button } from "../../ui/Button";
import { toast } from "../../ui/Toasts";
import { needsReview } from "./pins";

/** Trusts or rejects exactly the definitions on screen: the daemon refuses if one has changed since. */
export function ReviewButtons({ serverId, tools }: { serverId: string; tools: PinnedTool[] }) {
  const digests = Object.fromEntries(tools.map(({ name, digest }) => [name, digest]));
  const names = tools.map(({ name }) => name).join(", ");
  const review = useMutation(rpc.reviewTools, {
    onSuccess: (_, { trust }) => toast(`${trust ? "Trusted" : "Rejected"} ${names}`),
  });
  const armed = useArmed(JSON.stringify(digests));
  const suffix = tools.length > 1 ? ` all ${tools.length}` : "";
  return (
    <>
      {tools.some(({ state }) => state !== "rejected") && (
        <Button
          variant={tools.some(needsReview) ? "primary" : "plain"}
          disabled={review.isPending}
          onClick={() => review.mutate({ serverId, digests, trust: false })}
        >
          Reject{suffix}
        </Button>
      )}
      {tools.some(({ state }) => state !== "trusted") && (
        <Button disabled={review.isPending || !armed} onClick={() => review.mutate({ serverId, digests, trust: true })}>
          Trust{suffix}
        </Button>
      )}
    </>
  );
}
