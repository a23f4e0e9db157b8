import { createStore } from "../../hooks/store";

/** Unsaved edits, and the digest of the file that they started from. */
export interface Draft {
  source: string;
  baseDigest: string;
}

/** By the policy's path. Drafts outlast moving between pages, and signing in again. */
export const drafts = createStore<ReadonlyMap<string, Draft>>(new Map());

export function setDraft(path: string, draft: Draft | undefined): void {
  const next = new Map(drafts.get());
  if (draft) next.set(path, draft);
  else next.delete(path);
  drafts.set(next);
}

addEventListener("beforeunload", (event) => {
  if (drafts.get().size > 0) event.preventDefault();
});
