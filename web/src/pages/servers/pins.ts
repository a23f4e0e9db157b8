import type { PinnedTool } from "../../api/types";
import { humanize } from "../../text/format";
import type { Label, Tone } from "../../ui/Badge";

const tones: Record<string, Tone> = { trusted: "good", changed: "warn", new: "warn", flagged: "flag", rejected: "bad" };

export function pinLabel({ state }: PinnedTool): Label {
  return { text: humanize(state), tone: tones[state] ?? "neutral" };
}

export function needsReview({ state }: PinnedTool): boolean {
  return state !== "trusted" && state !== "rejected";
}
