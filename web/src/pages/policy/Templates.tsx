import { useQuery } from "@connectrpc/connect-query";
import { ChevronRight } from "lucide-react";
import { useState } from "react";
import { rpc } from "../../api/client";
import type { Template } from "../../api/types";
import { Button } from "../../ui/Button";
import { CodeBlock } from "../../ui/CodeBlock";
import { Dialog } from "../../ui/Dialog";
import { Diff } from "../../ui/Diff";
import { Loaded } from "../../ui/Loaded";
import { Segmented } from "../../ui/Segmented";
import { useReference } from "./useReference";

const views = [
  { value: "text", label: "Template" },
  { value: "diff", label: "Against your policy" },
];

interface Props {
  path: string;
  onLoad(source: string): void;
}

export function Templates({ path, onLoad }: Props) {
  const [opened, open] = useState<Template>();
  return (
    <Loaded query={useReference()}>
      {({ templates }) => (
        <>
          <ul className="rows">
            {templates.map((template) => (
              <li key={template.name}>
                <button type="button" className="list-row" onClick={() => open(template)}>
                  <span className="grow record-summary">
                    <strong>{template.name}</strong>
                    <span className="muted">{template.description}</span>
                  </span>
                  <ChevronRight className="muted" />
                </button>
              </li>
            ))}
          </ul>
          {opened && <Preview path={path} template={opened} onLoad={onLoad} onClose={() => open(undefined)} />}
        </>
      )}
    </Loaded>
  );
}

function Preview({ path, template, onLoad, onClose }: Props & { template: Template; onClose(): void }) {
  const { name, description, source } = template;
  const [view, setView] = useState("text");
  const check = useQuery(rpc.checkPolicy, { path, source }, { gcTime: 0 });
  const load = () => {
    onLoad(source);
    onClose();
  };
  return (
    <Dialog
      wide
      title={`The ${name} template`}
      onClose={onClose}
      actions={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button variant="primary" onClick={load}>
            Load into the editor
          </Button>
        </>
      }
    >
      <p className="muted">{description}</p>
      <Segmented label="View" options={views} value={view} onChange={setView} />
      {view === "text" ? (
        <CodeBlock label="The template">{source}</CodeBlock>
      ) : (
        <Loaded query={check}>
          {({ diff }) =>
            diff ? <Diff label="Changes on using the template" diff={diff} /> : <p>Your policy is this template.</p>
          }
        </Loaded>
      )}
    </Dialog>
  );
}
