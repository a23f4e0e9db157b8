import { useQuery } from "@connectrpc/connect-query";
import { LogOut, Monitor, Moon, Sun } from "lucide-react";
import { Link, useLocation } from "wouter";
import { rpc } from "../api/client";
import { useStatus } from "../api/queries";
import { signOut } from "../api/token";
import { useStore } from "../hooks/store";
import { needsReview } from "../pages/servers/pins";
import { overallModeLabel } from "../records/labels";
import { Badge, Dot } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Shortcuts } from "./Shortcuts";
import { sectionAt, sections } from "./sections";
import { theme } from "./theme";
import "./Sidebar.css";

export function Sidebar() {
  const [location] = useLocation();
  const { data: status, isError } = useStatus();
  const servers = useQuery(rpc.listServers, {}).data?.servers;
  const counts: Record<string, number | undefined> = {
    "/approvals": status?.pendingApprovals,
    "/servers": servers?.flatMap((server) => server.tools).filter(needsReview).length,
    "/policy": status?.policies.filter((policy) => policy.error).length,
  };
  const mode = status && !isError ? overallModeLabel(status) : undefined;
  return (
    <header className="sidebar">
      <Link href="/" className="brand row">
        <img src="/icon.svg" alt="" width={22} height={22} />
        AgentGate
      </Link>
      <nav aria-label="Pages">
        {sections.map(({ path, name, icon: Icon }) => (
          <Link key={path} href={path} aria-current={sectionAt(location)?.path === path ? "page" : undefined}>
            <Icon />
            <span className="grow">{name}</span>
            {counts[path] ? <Badge tone="warn" text={String(counts[path])} /> : null}
          </Link>
        ))}
      </nav>
      <div className="sidebar-foot row">
        <Link href="/" className="row grow small" title={status && `AgentGate ${status.version}`}>
          <Dot tone={mode?.tone ?? "neutral"} />
          {mode?.text ?? "Offline"}
        </Link>
        <Shortcuts />
        <ThemeButton />
        <Button variant="quiet" icon={LogOut} aria-label="Sign out" onClick={signOut} />
      </div>
    </header>
  );
}

const followSystem = { icon: Monitor, next: "light" };
const themes: Record<string, typeof followSystem> = {
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "" },
};

function ThemeButton() {
  const chosen = useStore(theme);
  const { icon, next } = themes[chosen] ?? followSystem;
  return (
    <Button variant="quiet" icon={icon} aria-label={`Theme: ${chosen || "system"}`} onClick={() => theme.set(next)} />
  );
}
