import { Code, ConnectError } from "@connectrpc/connect";
import { capitalize } from "../text/format";

export function isUnreachable(error: unknown): boolean {
  const { code, cause } = ConnectError.from(error);
  // fetch reports every failure of the network as a TypeError.
  return cause instanceof TypeError || code === Code.DeadlineExceeded;
}

export function describeError(error: unknown): string {
  if (isUnreachable(error)) return "The daemon did not answer.";
  return capitalize(ConnectError.from(error).rawMessage);
}
