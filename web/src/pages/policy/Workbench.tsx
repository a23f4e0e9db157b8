import { useState } from "react";
import type { PolicyOnDisk } from "../../api/types";
import { useStore } from "../../hooks/store";
import { useParam } from "../../hooks/useParam";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Notice";
import { Segmented } from "../../ui/Segmented";
import { Text } from "../../ui/Text";
import { drafts, setDraft } from "./drafts";
import { EditorPane } from "./EditorPane";
import { History } from "./History";
import { Reference } from "./Reference";
import { Replay } from "./Replay";
import { SaveDialog } from "./SaveDialog";
import { Templates } from "./Templates";

const panels = [
  { value: "reference", label: "Reference" },
  { value: "replay", label: "Replay" },
  { value: "history", label: "History" },
  { value: "templates", label: "Templates" },
];

/** One policy: its editor, and the tools beside it. */
export function Workbench({ file, loadError }: { file: PolicyOnDisk; loadError: string | undefined }) {
  const [panel, setPanel] = useParam("panel", "reference");
  const [saving, setSaving] = useState(false);
  const draft = useStore(drafts).get(file.path);
  const source = draft?.source ?? file.source;
  const edit = (edited: string) =>
    setDraft(
      file.path,
      edited === file.source ? undefined : { source: edited, baseDigest: draft?.baseDigest ?? file.digest },
    );
  const review = () => setSaving(draft !== undefined && !file.readOnly);
  return (
    <>
      {loadError && (
        <Notice tone="bad">
          <strong>The file on disk is not in force.</strong> <Text>{loadError}</Text>
        </Notice>
      )}
      {file.readOnly && (
        <Notice tone="accent">
          <code>ui.read_only_policy</code> is set. You can try a draft and replay calls against it, but not save it
          here.
        </Notice>
      )}
      <div className="columns workbench">
        <EditorPane path={file.path} source={source} edited={draft !== undefined} onEdit={edit} onSave={review}>
          <Button disabled={!draft} onClick={() => setDraft(file.path, undefined)}>
            Discard
          </Button>
          <Button variant="primary" disabled={!draft || file.readOnly} onClick={review}>
            Review and save
          </Button>
        </EditorPane>
        <section className="card pane" aria-label="Policy tools">
          <header className="card-header">
            <Segmented label="Tool" options={panels} value={panel} onChange={setPanel} />
          </header>
          <div className="pane-scroll">
            {panel === "reference" && <Reference />}
            {panel === "replay" && <Replay path={file.path} source={source} />}
            {panel === "history" && <History file={file} onLoad={edit} />}
            {panel === "templates" && <Templates path={file.path} onLoad={edit} />}
          </div>
        </section>
      </div>
      {saving && draft && <SaveDialog file={file} draft={draft} onClose={() => setSaving(false)} />}
    </>
  );
}
