import type { Approval } from "../../api/types";

/** A card's place on the page, which outlasts its approval so that no other card moves. */
export interface Slot {
  approval: Approval;
  gone: boolean;
}

/** Keeps every slot where it is, and adds new approvals at the end. */
export function reconcile(slots: Slot[], pending: Approval[]): Slot[] {
  const unplaced = new Map(pending.map((approval) => [approval.id, approval]));
  const kept = slots.map((slot) => {
    const approval = unplaced.get(slot.approval.id);
    unplaced.delete(slot.approval.id);
    return { approval: approval ?? slot.approval, gone: !approval };
  });
  return [...kept, ...Array.from(unplaced.values(), (approval) => ({ approval, gone: false }))];
}
