import { useMutation, useQuery } from "@connectrpc/connect-query";
import { useState } from "react";
import { rpc } from "../../api/client";
import type { PolicyOnDisk, PolicyVersion } from "../../api/types";
import { formatMoment } from "../../text/format";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Part } from "../../ui/Card";
import { Dialog } from "../../ui/Dialog";
import { Diff, DiffCount } from "../../ui/Diff";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { ErrorNotice } from "../../ui/Notice";
import { toast } from "../../ui/Toasts";

interface Props {
  file: PolicyOnDisk;
  onLoad(source: string): void;
}

export function History({ file, onLoad }: Props) {
  const query = useQuery(rpc.listPolicyVersions, { path: file.path });
  const [opened, open] = useState<PolicyVersion>();
  return (
    <Loaded query={query}>
      {({ versions }) => (
        <>
          {versions.length === 0 && (
            <Empty title="No versions yet">Each version that comes into force is kept here.</Empty>
          )}
          <ul className="rows" aria-label="Versions">
            {versions.map((version) => (
              <li key={version.id}>
                <button type="button" className="list-row" onClick={() => open(version)}>
                  <span className="grow record-summary">
                    <strong>Version {version.id}</strong>
                    <span className="muted small">{formatMoment(version.time)}</span>
                  </span>
                  {version.inForce && <Badge text="In force" tone="good" />}
                  {version.diff && <DiffCount diff={version.diff} />}
                </button>
              </li>
            ))}
          </ul>
          {opened && <VersionDialog file={file} version={opened} onLoad={onLoad} onClose={() => open(undefined)} />}
        </>
      )}
    </Loaded>
  );
}

function VersionDialog({ file, version, onLoad, onClose }: Props & { version: PolicyVersion; onClose(): void }) {
  const { path } = file;
  const onDisk = version.source === file.source;
  const check = useQuery(rpc.checkPolicy, { path, source: version.source }, { enabled: !onDisk, gcTime: 0 });
  const rollBack = useMutation(rpc.rollbackPolicy, {
    meta: { showsOwnError: true },
    onSuccess() {
      toast(`Rolled back to version ${version.id}`);
      onClose();
    },
  });
  const load = () => {
    onLoad(version.source);
    onClose();
  };
  return (
    <Dialog
      wide
      title={`Version ${version.id}, ${formatMoment(version.time)}`}
      onClose={onClose}
      actions={
        <>
          <Button onClick={load}>Load into the editor</Button>
          <Button
            variant="primary"
            disabled={onDisk || file.readOnly || rollBack.isPending}
            onClick={() => rollBack.mutate({ path, versionId: version.id })}
          >
            Roll back
          </Button>
        </>
      }
    >
      <ErrorNotice error={rollBack.error} />
      {onDisk ? (
        <p className="muted">This is the file as it is now.</p>
      ) : (
        <Part title="What rolling back would change">
          <Loaded query={check}>{({ diff }) => <Diff label="Changes on rolling back" diff={diff} />}</Loaded>
        </Part>
      )}
      {version.diff && (
        <Part title="What this version changed">
          <Diff label="Changes in this version" diff={version.diff} />
        </Part>
      )}
    </Dialog>
  );
}
