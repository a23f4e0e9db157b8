import { type ReactNode, useId } from "react";
import "./Card.css";

export function Card({ title, actions, children }: { title: ReactNode; actions?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header className="card-header">
        <h2 id={id}>{title}</h2>
        {actions && <div className="row wrap">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** A titled part of a card. */
export function Part({ title, children }: { title: ReactNode; children: ReactNode }) {
  return (
    <div className="stack tight">
      <h3 className="part-title">{title}</h3>
      {children}
    </div>
  );
}
