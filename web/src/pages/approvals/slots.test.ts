import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { ApprovalSchema } from "../../gen/agentgate/v1/approval_pb";
import { reconcile } from "./slots";

const pending = (...ids: string[]) => ids.map((id) => create(ApprovalSchema, { id }));

test("no slot moves, whatever arrives or leaves", () => {
  const slots = reconcile(reconcile([], pending("a", "b")), pending("c", "b"));
  expect(slots.map(({ approval, gone }) => [approval.id, gone])).toEqual([
    ["a", true],
    ["b", false],
    ["c", false],
  ]);
});
