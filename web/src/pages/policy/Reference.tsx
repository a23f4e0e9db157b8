import { useMemo, useState } from "react";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { listFields } from "./schema";
import { useReference } from "./useReference";

export function Reference() {
  return <Loaded query={useReference()}>{({ schema }) => <FieldList schema={schema} />}</Loaded>;
}

function FieldList({ schema }: { schema: string }) {
  const fields = useMemo(() => listFields(JSON.parse(schema)), [schema]);
  const [search, setSearch] = useState("");
  const found = fields.filter(({ path, description }) =>
    `${path} ${description}`.toLowerCase().includes(search.toLowerCase()),
  );
  return (
    <div className="padded stack">
      <input
        type="search"
        aria-label="Find a field"
        placeholder="Find a field"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      {found.length === 0 && <Empty title="No such field" />}
      <dl className="stack reference">
        {found.map(({ path, description, values }, index) => (
          <div key={index}>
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
        ))}
      </dl>
    </div>
  );
}
