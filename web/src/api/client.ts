import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { ControlService } from "../gen/agentgate/v1/control_pb";
import { signInProblem, token, tokenHeader } from "./token";

const answerTimeoutMs = 15_000;

const withToken: Interceptor = (next) => async (request) => {
  const sent = token.get();
  request.header.set(tokenHeader, sent);
  try {
    return await next(request);
  } catch (error) {
    // Another tab may have signed in again while this request was out.
    if (ConnectError.from(error).code === Code.Unauthenticated && sent && sent === token.get()) {
      signInProblem.set("Your sign-in has ended, as it does when the daemon restarts.");
      token.set("");
    }
    throw error;
  }
};

// JSON, because the binary decoder drops a byte order mark, which a policy file must keep.
export const transport = createConnectTransport({
  baseUrl: "/",
  interceptors: [withToken],
  defaultTimeoutMs: answerTimeoutMs,
});

export const client = createClient(ControlService, transport);

export const rpc = ControlService.method;

/** Call options for a stream, which has no deadline. */
export function streaming(signal?: AbortSignal) {
  return { signal, timeoutMs: 0 };
}
