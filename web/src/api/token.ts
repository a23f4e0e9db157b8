import { createSavedStore, createStore } from "../hooks/store";

export const tokenHeader = "x-agentgate-token";

export const token = createSavedStore("token");

/** Why the sign-in page is showing, if there is more to say than that it is. */
export const signInProblem = createStore("");

/** Takes a code, a token, or a whole sign-in link. */
export async function signIn(pasted: string): Promise<void> {
  const code = pasted.trim().replace(/^.*#code=/, "");
  try {
    const response = await fetch("/sign-in", { method: "POST", body: JSON.stringify({ code }) });
    if (!response.ok) {
      signInProblem.set("That code is wrong, used or expired. Run agentctl open for a new one.");
      return;
    }
    const answer: { token: string } = await response.json();
    signInProblem.set("");
    token.set(answer.token);
  } catch {
    signInProblem.set("The daemon is unreachable. Run agentctl open to start it.");
  }
}

export async function signInFromLink(): Promise<void> {
  const { hash, pathname, search } = location;
  if (!hash.startsWith("#code=")) return;
  history.replaceState(null, "", pathname + search);
  await signIn(hash);
}

export async function signOut(): Promise<void> {
  const headers = { [tokenHeader]: token.get() };
  token.set("");
  // If the daemon is gone, so is the token.
  await fetch("/sign-out", { method: "POST", headers }).catch(() => {});
}
