import { useQuery } from "@connectrpc/connect-query";
import { rpc } from "../../api/client";
import type { AuditRecord, Rejudged } from "../../api/types";

/** Judges a recorded call again, by the policy now in force. Nothing is run. */
export const useExplanation = ({ id }: AuditRecord) => useQuery(rpc.explainRecord, { id });

export const isSameVerdict = (call: Rejudged) => call.newDecision === call.oldDecision && call.newRule === call.oldRule;
