import { Keyboard } from "lucide-react";
import { useRef, useState } from "react";
import { useLocation } from "wouter";
import { useKeys } from "../hooks/useKeys";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { sections } from "./sections";

const shortcuts = [
  ...sections.map(({ name, key }) => ({ action: `Go to ${name}`, keys: ["g", key] })),
  { action: "Search the timeline", keys: ["/"] },
  { action: "Next or previous event", keys: ["j", "k"] },
  { action: "Pause or resume the timeline", keys: ["."] },
  { action: "Review and save the policy", keys: ["Ctrl or ⌘", "s"] },
  { action: "Leave the editor", keys: ["Esc", "Tab"] },
  { action: "Show this list", keys: ["?"] },
];

/** Handles the keys that work on every page, and lists them all. */
export function Shortcuts() {
  const [, navigate] = useLocation();
  const [open, setOpen] = useState(false);
  const previousKey = useRef("");
  useKeys((key) => {
    const section = previousKey.current === "g" && sections.find((candidate) => candidate.key === key);
    previousKey.current = key;
    if (section) navigate(section.path);
    else if (key === "?") setOpen(true);
    else return false;
    return true;
  });
  return (
    <>
      <span className="wide-only row">
        <Button variant="quiet" icon={Keyboard} aria-label="Keyboard shortcuts" onClick={() => setOpen(true)} />
      </span>
      {open && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <ul className="stack tight">
            {shortcuts.map(({ action, keys }) => (
              <li key={action} className="row">
                <span className="grow">{action}</span>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}
