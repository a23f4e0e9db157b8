import { Code } from "@connectrpc/connect";
import { useMutation, useQuery } from "@connectrpc/connect-query";
import { useState } from "react";
import { rpc } from "../../api/client";
import { refreshState } from "../../api/queries";
import type { PolicyOnDisk } from "../../api/types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Diff, DiffCount } from "../../ui/Diff";
import { Loaded } from "../../ui/Loaded";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { Segmented } from "../../ui/Segmented";
import { toast } from "../../ui/Toasts";
import { type Draft, setDraft } from "./drafts";
import { Problems } from "./Problems";

const layouts = [
  { value: "unified", label: "Unified" },
  { value: "split", label: "Side by side" },
];

export function SaveDialog({ file, draft, onClose }: { file: PolicyOnDisk; draft: Draft; onClose(): void }) {
  const { path } = file;
  const [layout, setLayout] = useState("unified");
  const check = useQuery(rpc.checkPolicy, { path, source: draft.source }, { gcTime: 0 });
  const dropDraft = () => {
    setDraft(path, undefined);
    onClose();
  };
  const save = useMutation(rpc.savePolicy, {
    meta: { showsOwnError: true },
    async onSuccess() {
      // Without the saved file at hand, the editor would jump back to the old one.
      await refreshState();
      dropDraft();
      toast("Policy saved");
    },
  });
  const conflict = draft.baseDigest !== file.digest && !save.isPending;
  const valid = check.data?.problems.every(({ warning }) => warning);
  return (
    <Dialog
      wide
      title="Review your changes"
      onClose={onClose}
      actions={
        <>
          <Button onClick={onClose}>Keep editing</Button>
          <Button
            variant="primary"
            disabled={!valid || conflict || save.isPending}
            onClick={() => save.mutate({ path, ...draft })}
          >
            Save
          </Button>
        </>
      }
    >
      {conflict && (
        <Conflict onUseFile={dropDraft} onKeepDraft={() => setDraft(path, { ...draft, baseDigest: file.digest })} />
      )}
      {!(conflict && save.error?.code === Code.Aborted) && <ErrorNotice error={save.error} />}
      <Loaded query={check}>
        {({ diff, problems }) => (
          <>
            <div className="row">
              <span className="grow">
                <DiffCount diff={diff} />
              </span>
              <div className="wide-only">
                <Segmented label="Layout" options={layouts} value={layout} onChange={setLayout} />
              </div>
            </div>
            <Diff label="Changes to the policy" diff={diff} split={layout === "split"} />
            <Problems problems={problems} onPick={onClose} />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Conflict({ onUseFile, onKeepDraft }: { onUseFile(): void; onKeepDraft(): void }) {
  return (
    <Notice
      tone="bad"
      actions={
        <>
          <Button onClick={onUseFile}>Discard my draft</Button>
          <Button onClick={onKeepDraft}>Keep my draft</Button>
        </>
      }
    >
      <strong>The file changed on disk while you were editing.</strong> Your draft would undo that change, as the diff
      shows.
    </Notice>
  );
}
