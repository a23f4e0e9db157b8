import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { createSavedStore, useStore } from "../../hooks/store";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";

const builtIn: [name: string, query: string][] = [
  ["All", ""],
  ["Denied", "decision=deny&kind=call"],
  ["Held", "decision=require_approval&kind=call"],
  ["Flagged", "kind=finding"],
];

/** Queries by name, themselves written as a query. */
const savedPresets = createSavedStore("presets");

function editPresets(edit: (presets: URLSearchParams) => void): void {
  const presets = new URLSearchParams(savedPresets.get());
  edit(presets);
  savedPresets.set(presets.toString());
}

export function Presets({ query }: { query: string }) {
  const saved = [...new URLSearchParams(useStore(savedPresets))];
  const [naming, setNaming] = useState(false);
  const all = [...builtIn, ...saved];
  return (
    <nav className="row wrap" aria-label="Presets">
      {all.map(([name, preset], index) => (
        <span key={index} className="preset">
          <Link href={preset ? `/timeline?${preset}` : "/timeline"} aria-current={preset === query}>
            {name}
          </Link>
          {index >= builtIn.length && (
            <button
              type="button"
              aria-label={`Delete ${name}`}
              onClick={() => editPresets((presets) => presets.delete(name))}
            >
              <X />
            </button>
          )}
        </span>
      ))}
      {all.every(([, preset]) => preset !== query) && (
        <button type="button" className="preset muted" onClick={() => setNaming(true)}>
          <Plus /> Save preset
        </button>
      )}
      {naming && <NameDialog query={query} onClose={() => setNaming(false)} />}
    </nav>
  );
}

function NameDialog({ query, onClose }: { query: string; onClose(): void }) {
  const [name, setName] = useState("");
  return (
    <Dialog title="Save these filters" onClose={onClose}>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          editPresets((presets) => presets.set(name.trim(), query));
          onClose();
        }}
      >
        <input
          className="grow"
          aria-label="Name"
          placeholder="Name"
          maxLength={40}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <Button type="submit" variant="primary" disabled={!name.trim()}>
          Save
        </Button>
      </form>
    </Dialog>
  );
}
