/** The counts in a tally, from the bottom of a stacked bar to its top. */
export const series = [
  { key: "allowed", name: "Allowed", tone: "calm" },
  { key: "held", name: "Held", tone: "warn" },
  { key: "denied", name: "Denied", tone: "bad" },
  { key: "flagged", name: "Flagged", tone: "flag" },
] as const;
