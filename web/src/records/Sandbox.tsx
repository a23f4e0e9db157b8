import type { Containment } from "../api/types";
import { Badge } from "../ui/Badge";
import { describeLayer } from "./labels";

/** The layers that the kernel really enforces, and those that were asked for in vain. */
export function Sandbox({ containment }: { containment: Containment | undefined }) {
  const { layers = [], missing = [] } = containment ?? {};
  if (layers.length + missing.length === 0) return <span className="muted">No sandbox</span>;
  return (
    <span className="row wrap">
      {layers.map((layer) => (
        <Badge key={layer} text={describeLayer(layer)} tone="good" />
      ))}
      {missing.map((layer) => (
        <Badge key={layer} text={`Missing: ${describeLayer(layer)}`} tone="warn" />
      ))}
    </span>
  );
}
