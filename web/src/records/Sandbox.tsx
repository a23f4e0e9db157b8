import type { Containment } from "../api/types";
import { capitalize } from "../text/format";
import { Badge } from "../ui/Badge";

/** A layer is written as what it limits, a colon, and the means. */
const describe = (layer: string) =>
  capitalize(
    layer.replace(/^([\w-]+):(\w+)/, (_, what: string, how: string) => `${what.replaceAll("-", " ")} (${how})`),
  );

/** The layers that the kernel really enforces, and those that were asked for in vain. */
export function Sandbox({ containment }: { containment: Containment | undefined }) {
  const { layers = [], missing = [] } = containment ?? {};
  if (layers.length + missing.length === 0) return <span className="muted">No sandbox</span>;
  return (
    <span className="row wrap">
      {layers.map((layer) => (
        <Badge key={layer} text={describe(layer)} tone="good" />
      ))}
      {missing.map((layer) => (
        <Badge key={layer} text={`Missing: ${describe(layer)}`} tone="warn" />
      ))}
    </span>
  );
}
