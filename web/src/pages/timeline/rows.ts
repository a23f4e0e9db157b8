import type { Row } from "../../records/row";

/** How many rows a live timeline keeps. Older ones are fetched again on scrolling. */
export const maxLiveRows = 5000;

/** An unbroken stretch of the matching records, newest first. */
export interface Stretch {
  rows: Row[];
  /** The before_id of the page that continues it; zero if it reaches the start of the log. */
  olderThan: bigint;
}

/** Adds rows that follow on directly, given newest first. */
export function withNewer(stretch: Stretch, newer: Row[]): Stretch {
  const rows = [...newer, ...stretch.rows];
  const last = rows.length > maxLiveRows && rows[maxLiveRows - 1];
  return last ? { rows: rows.slice(0, maxLiveRows), olderThan: last.id } : { rows, olderThan: stretch.olderThan };
}

/**
 * Catches up a stretch that is complete up to an id. If the latest page does not
 * reach back that far, it replaces the stretch, so there is never a gap.
 */
export function withLatestPage(stretch: Stretch, completeTo: bigint, page: Stretch): Stretch {
  if (page.olderThan > completeTo + 1n) return page;
  const newer = page.rows.filter(({ id }) => id > completeTo);
  return withNewer(stretch, newer);
}
