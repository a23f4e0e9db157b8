import { CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { describeError } from "../api/errors";
import type { Tone } from "./Badge";
import { Prose } from "./Text";
import "./Notice.css";

export function Notice({ tone, actions, children }: { tone: Tone; actions?: ReactNode; children: ReactNode }) {
  const urgent = tone === "bad" || tone === "warn";
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      {urgent ? <TriangleAlert /> : tone === "good" ? <CircleCheck /> : <Info />}
      <div className="notice-text">{children}</div>
      {actions && <div className="row wrap">{actions}</div>}
    </div>
  );
}

export function ErrorNotice({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <Notice tone="bad">
      <Prose>{describeError(error)}</Prose>
    </Notice>
  );
}
