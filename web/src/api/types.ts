export type { Approval, Grant, Session, SessionLabel } from "../gen/agentgate/v1/approval_pb";
export type { GetSummaryResponse as Summary, LogState, Ranked, Tally } from "../gen/agentgate/v1/audit_pb";
export type { Facts, Target, TraceStep } from "../gen/agentgate/v1/facts_pb";
export type { Finding } from "../gen/agentgate/v1/inspection_pb";
export type {
  GetPolicyResponse as PolicyOnDisk,
  PolicyTemplate as Template,
  PolicyVersion,
  Problem,
  Rejudged,
} from "../gen/agentgate/v1/policy_pb";
export type { Record as AuditRecord } from "../gen/agentgate/v1/record_pb";
export type { Containment } from "../gen/agentgate/v1/sandbox_pb";
export type { Alert, Connection, GetStatusResponse as Status } from "../gen/agentgate/v1/status_pb";
export type { PinnedServer, PinnedTool } from "../gen/agentgate/v1/tools_pb";
