import type { ReactNode } from "react";
import "./Page.css";

interface Props {
  title: ReactNode;
  summary?: ReactNode;
  actions?: ReactNode;
  /** Take the window's height, for a page whose content scrolls by itself. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, summary, actions, fill, children }: Props) {
  return (
    <div className="page stack" data-fill={fill}>
      <header className="page-header">
        <div className="page-title">
          <h1>{title}</h1>
          {summary && <div className="muted">{summary}</div>}
        </div>
        {actions && <div className="row wrap">{actions}</div>}
      </header>
      {children}
    </div>
  );
}
