import { Text } from "../ui/Text";
import "./CallName.css";

/** A tool, after the server that it belongs to. */
export function CallName({ server, action }: { server: string; action: string }) {
  return (
    <span className="call-name">
      {server && <Text className="muted call-server">{server}</Text>}
      {server && action && <span className="muted">{" / "}</span>}
      <Text className="call-action">{action}</Text>
    </span>
  );
}
