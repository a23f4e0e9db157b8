import { ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { type FieldHelp, listFields } from "./schema";
import { useReference } from "./useReference";

export function Reference() {
  return <Loaded query={useReference()}>{({ schema }) => <FieldList schema={schema} />}</Loaded>;
}

// Most edits are to these, so they lead.
const leading = ["rules", "defaults", "guards"];

function FieldList({ schema }: { schema: string }) {
  const fields = useMemo(() => listFields(JSON.parse(schema)), [schema]);
  const [search, setSearch] = useState("");
  const found = fields.filter(({ path, description }) =>
    `${path} ${description}`.toLowerCase().includes(search.toLowerCase()),
  );
  const sections = Map.groupBy(found, ({ path }) => path.replace(/[.[].*/, ""));
  const names = new Set([...leading.filter((name) => sections.has(name)), ...sections.keys()]);
  return (
    <div className="rows">
      <div className="padded stack">
        <input
          type="search"
          aria-label="Find a field"
          placeholder="Find a field"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </div>
      {found.length === 0 && <Empty title="No such field" />}
      {Array.from(names, (name) => (
        <details key={name} open={search !== ""}>
          <summary className="list-row">
            <ChevronRight className="muted disclosure" />
            <span className="grow record-summary">
              <code>
                <strong>{name}</strong>
              </code>
              <span className="muted">{fields.find(({ path }) => path === name)?.description}</span>
            </span>
          </summary>
          <dl className="stack reference">
            {sections
              .get(name)
              ?.filter(({ path, values }) => path !== name || values.length > 0)
              .map((field) => (
                <FieldEntry key={field.path} {...field} />
              ))}
          </dl>
        </details>
      ))}
    </div>
  );
}

function FieldEntry({ path, description, values }: FieldHelp) {
  return (
    <div>
      <dt>
        <code className="text">{path}</code>
      </dt>
      <dd className="muted">{description}</dd>
      {values.length > 0 && (
        <dd>
          <code className="toned" data-tone="good">
            {values.join(" | ")}
          </code>
        </dd>
      )}
    </div>
  );
}
