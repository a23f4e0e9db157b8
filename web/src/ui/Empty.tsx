import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import "./Empty.css";

export function Empty({ icon: Icon, title, children }: { icon?: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      {Icon && <Icon />}
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
    </div>
  );
}
