import { Activity, Gauge, Inbox, ScrollText, Server, SquareTerminal } from "lucide-react";

/** The pages in the navigation. `key` follows g to go there. */
export const sections = [
  { path: "/", name: "Overview", key: "o", icon: Gauge },
  { path: "/timeline", name: "Timeline", key: "t", icon: Activity },
  { path: "/approvals", name: "Approvals", key: "a", icon: Inbox },
  { path: "/policy", name: "Policy", key: "p", icon: ScrollText },
  { path: "/servers", name: "Servers", key: "s", icon: Server },
  { path: "/sessions", name: "Sessions", key: "e", icon: SquareTerminal },
];

export function sectionAt(location: string) {
  const path = location.startsWith("/events/") ? "/timeline" : location;
  return sections.find((section) => section.path === path);
}
