import { useQuery } from "@connectrpc/connect-query";
import { rpc } from "../../api/client";
import { useStatus } from "../../api/queries";
import { useParam } from "../../hooks/useParam";
import { Loading } from "../../ui/Loaded";
import { ErrorNotice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { Select } from "../../ui/Select";
import { Text } from "../../ui/Text";
import { Workbench } from "./Workbench";
import "./Policy.css";

export function PolicyPage() {
  const [chosen, choose] = useParam("path");
  const { data: file, error } = useQuery(rpc.getPolicy, { path: chosen });
  const policies = useStatus().data?.policies ?? [];
  const path = file?.path ?? chosen;
  const inUse = policies.find((policy) => policy.path === path);
  const paths = [...new Set([path, ...policies.map((policy) => policy.path)])].sort();
  return (
    <Page
      fill
      title="Policy"
      summary={<Text>{inUse?.servers.length ? `${path}, used by ${inUse.servers.toSorted().join(", ")}` : path}</Text>}
      actions={
        paths.length > 1 && (
          <Select
            label="Policy file"
            options={paths.map((value) => ({ value, label: value }))}
            value={path}
            onChange={choose}
          />
        )
      }
    >
      {file ? (
        <Workbench key={file.path} file={file} loadError={inUse?.error} />
      ) : error ? (
        <ErrorNotice error={error} />
      ) : (
        <Loading />
      )}
    </Page>
  );
}
