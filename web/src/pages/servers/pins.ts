import type { PinnedTool } from "../../api/types";

export function needsReview({ state }: PinnedTool): boolean {
  return state !== "trusted" && state !== "rejected";
}
