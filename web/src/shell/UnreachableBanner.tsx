import { useStatus } from "../api/queries";
import { formatRecent } from "../text/format";
import { Notice } from "../ui/Notice";

export function UnreachableBanner() {
  // Unlike the error itself, these times last through each retry.
  const { errorUpdatedAt, dataUpdatedAt } = useStatus();
  if (errorUpdatedAt <= dataUpdatedAt) return null;
  return (
    <div className="banner">
      <Notice tone="bad">
        <strong>The daemon is unreachable.</strong>{" "}
        {dataUpdatedAt > 0 && `This is how things stood at ${formatRecent(new Date(dataUpdatedAt).toISOString())}. `}
        Retrying; <code>agentctl open</code> starts it.
      </Notice>
    </div>
  );
}
