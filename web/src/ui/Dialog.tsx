import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { Button } from "./Button";
import "./Dialog.css";

interface Props {
  title: string;
  wide?: boolean;
  actions?: ReactNode;
  onClose(): void;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, wide, actions, onClose, children }: Props) {
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector("input")?.focus();
    // Closing, unlike removal, gives the focus back to whatever had it.
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={ref} className="dialog" data-wide={wide} aria-labelledby={id} onCancel={onClose}>
      <header className="card-header">
        <h2 id={id}>{title}</h2>
        <Button variant="quiet" icon={X} aria-label="Close" onClick={onClose} />
      </header>
      <div className="dialog-body stack padded">{children}</div>
      {actions && <footer className="row wrap">{actions}</footer>}
    </dialog>
  );
}
