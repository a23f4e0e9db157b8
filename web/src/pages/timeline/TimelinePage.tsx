import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useSearchParams } from "wouter";
import { client, streaming } from "../../api/client";
import { downloadCsv } from "../../text/csv";
import { Button } from "../../ui/Button";
import { Page } from "../../ui/Page";
import { Filters } from "./Filters";
import { canonical, toFilter } from "./filter";
import { LiveList } from "./LiveList";
import { LiveSwitch } from "./LiveSwitch";
import { Presets } from "./Presets";
import { feedFor } from "./useFeed";
import "./Timeline.css";

export function TimelinePage() {
  const [params] = useSearchParams();
  const query = canonical(params);
  const feed = feedFor(query);
  const exporting = useMutation({ mutationFn: () => exportCsv(query) });
  return (
    <Page
      fill
      title="Timeline"
      actions={
        <>
          <LiveSwitch feed={feed} />
          <Button
            icon={Download}
            aria-label="Export CSV"
            disabled={exporting.isPending}
            onClick={() => exporting.mutate()}
          >
            <span className="wide-only">{exporting.isPending ? "Exporting…" : "Export CSV"}</span>
          </Button>
        </>
      }
    >
      <div className="stack tight">
        <Presets query={query} />
        <Filters />
      </div>
      <LiveList key={query} feed={feed} filtered={query !== ""} />
    </Page>
  );
}

/** Exports every record that matches, not only those on screen. */
async function exportCsv(query: string): Promise<void> {
  // The browser may keep a Blob on disk, where it would keep an array in memory.
  const parts: Blob[] = [];
  for await (const { chunk } of client.exportRecords({ filter: toFilter(query), format: "csv" }, streaming())) {
    parts.push(new Blob([new Uint8Array(chunk)]));
  }
  downloadCsv("timeline", parts);
}
