import { Text } from "../ui/Text";

/** A tool, after the server that it belongs to. */
export function CallName({ server, action }: { server: string; action: string }) {
  return (
    <>
      {server && <Text className="muted">{action ? `${server} / ` : server}</Text>}
      <Text>{action}</Text>
    </>
  );
}
