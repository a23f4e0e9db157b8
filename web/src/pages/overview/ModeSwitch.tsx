import { useMutation } from "@connectrpc/connect-query";
import { useState } from "react";
import { rpc } from "../../api/client";
import type { Status } from "../../api/types";
import { plural } from "../../text/format";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Segmented } from "../../ui/Segmented";
import { Relative } from "../../ui/Time";

const modes = [
  { value: "enforce", label: "Enabled", effect: "Your policy is enforced" },
  { value: "observe", label: "Disabled", effect: "Calls are only recorded" },
  { value: "lockdown", label: "Lockdown", effect: "Every call is refused" },
];

const durations = [
  { value: "900", label: "15 minutes" },
  { value: "3600", label: "1 hour" },
  { value: "0", label: "Until enabled" },
];

export function ModeSwitch({ status }: { status: Status }) {
  const { mutate: setMode } = useMutation(rpc.setMode);
  const [disabling, setDisabling] = useState(false);
  return (
    <div className="mode-switch">
      <p className="muted">
        {describeMode(status)}
        {status.modeUntil && (
          <>
            ; ends <Relative time={status.modeUntil} />
          </>
        )}
      </p>
      <Segmented
        label="Mode"
        options={modes}
        value={status.mode}
        onChange={(mode) => (mode === "observe" ? setDisabling(true) : setMode({ mode }))}
      />
      {disabling && (
        <DisableDialog
          onClose={() => setDisabling(false)}
          onDisable={(seconds) => setMode({ mode: "observe", seconds })}
        />
      )}
    </div>
  );
}

function describeMode({ mode, connections }: Status): string | undefined {
  const observed = connections.filter((connection) => connection.mode === "observe").length;
  if (mode === "enforce" && observed > 0) return `Only recording on ${plural(observed, "server")}, in observe mode`;
  return modes.find(({ value }) => value === mode)?.effect;
}

function DisableDialog({ onDisable, onClose }: { onDisable(seconds: number): void; onClose(): void }) {
  const [seconds, setSeconds] = useState("900");
  const disable = () => {
    onDisable(Number(seconds));
    onClose();
  };
  return (
    <Dialog
      title="Disable protection"
      onClose={onClose}
      actions={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button variant="primary" onClick={disable}>
            Disable
          </Button>
        </>
      }
    >
      <p>
        Calls that your policy would deny or hold will go through. They are still recorded, with what would have
        happened.
      </p>
      <Segmented label="For how long" options={durations} value={seconds} onChange={setSeconds} />
    </Dialog>
  );
}
