import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RecordSchema } from "../../gen/agentgate/v1/record_pb";
import { toRow } from "../../records/row";
import { canonical, toFilter } from "./filter";
import { maxLiveRows, type Stretch, withLatestPage, withNewer } from "./rows";

function stretch(newest: number, oldest: number): Stretch {
  const ids = Array.from({ length: newest - oldest + 1 }, (_, i) => BigInt(newest - i));
  return {
    rows: ids.map((id) => toRow(create(RecordSchema, { id }))),
    olderThan: oldest > 1 ? BigInt(oldest) : 0n,
  };
}

test("a page that reaches the rows on screen joins them", () => {
  expect(withLatestPage(stretch(5, 1), 5n, stretch(8, 4))).toEqual(stretch(8, 1));
  expect(withLatestPage(stretch(5, 1), 5n, stretch(8, 6))).toEqual(stretch(8, 1));
});

test("a search keeps what it found further back when the latest page has no match", () => {
  expect(withLatestPage(stretch(5, 1), 90n, { rows: [], olderThan: 60n })).toEqual(stretch(5, 1));
});

test("a page that does not reach them replaces them", () => {
  expect(withLatestPage(stretch(5, 1), 5n, stretch(20, 7))).toEqual(stretch(20, 7));
});

test("rows dropped from the end can be fetched again", () => {
  expect(withNewer(stretch(maxLiveRows, 1), stretch(maxLiveRows + 2, maxLiveRows + 1).rows)).toEqual(
    stretch(maxLiveRows + 2, 3),
  );
});

test("the URL becomes a filter", () => {
  const filter = toFilter("q=.env&kind=call&decision=deny&server=files&period=1h", Date.parse("2030-01-01T12:00:00Z"));
  expect(filter).toMatchObject({
    text: ".env",
    kinds: ["call"],
    decision: "deny",
    server: "files",
    since: "2030-01-01T11:00:00.000Z",
  });
  expect(toFilter("").kinds).not.toContain("outcome");
  expect(canonical(new URLSearchParams("tool=b&q=&agent=a"))).toBe("agent=a&tool=b");
});
