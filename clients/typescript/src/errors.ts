/** The stable name of a failure. A newer service may have more of them. */
export type ErrorCode =
  // The client's own: no reply came in time, or the reply was not the service's.
  | "UNREACHABLE"
  | "BAD_REPLY"
  | "ATTACHMENT_BAD_REF"
  | "ATTACHMENT_BATCH_TOO_LARGE"
  | "ATTACHMENT_DIGEST_MISMATCH"
  | "ATTACHMENT_INVALID_ENCODING"
  | "ATTACHMENT_INVALID_IMAGE"
  | "ATTACHMENT_NOT_FOUND"
  | "ATTACHMENT_TOO_LARGE"
  | "ATTACHMENT_TOO_MANY"
  | "ATTACHMENT_TOO_MANY_PIXELS"
  | "ATTACHMENT_TYPE_MISMATCH"
  | "ATTACHMENT_UNSUPPORTED_TYPE"
  | "BAD_REQUEST"
  | "CHARSET_UNKNOWN"
  | "CLIENT_TOO_SLOW"
  | "FORBIDDEN"
  | "INTERNAL"
  | "MESSAGE_INVALID"
  | "OVERLOADED"
  | "QUERY_FAILED"
  | "QUERY_TOO_COSTLY"
  | "REQUEST_TOO_LARGE"
  | "SPILL_BAD_LOCATOR"
  | "SPILL_BAD_REQUEST"
  | "SPILL_DIGEST_MISMATCH"
  | "SPILL_FORBIDDEN"
  | "SPILL_NOT_FOUND"
  | "SPILL_TOO_LARGE"
  | "STORE_DENIED"
  | "STORE_MISCONFIGURED"
  | "STORE_UNAVAILABLE"
  | "TIMEOUT"
  | "UNAUTHORIZED"
  | "UNKNOWN_ROUTE"
  | (string & {});

/** An item that could not be renewed or adopted. */
export interface KeepFailure {
  item: string;
  code: ErrorCode;
  detail: string;
}

/** The body of the service's error replies. */
export interface Problem {
  code: ErrorCode;
  detail: string;
  status?: number | undefined;
  preview?: string;
  failures?: KeepFailure[];
}

/** A failed call. A cancelled call rejects with its signal's reason instead. */
export class PannierError extends Error {
  override readonly name = "PannierError";
  /** What to branch on. */
  readonly code: ErrorCode;
  /** What happened and what to do, for people and models. */
  readonly detail: string;
  /** The HTTP status, if there was a reply. */
  readonly status: number | undefined;
  /** What a model can still be given of output that `offload` could not save. */
  readonly preview: string | undefined;
  /** The items that `keep` or `adopt` failed on. All the others succeeded. */
  readonly failures: KeepFailure[];

  constructor(problem: Problem, options?: { cause?: unknown }) {
    super(`${problem.code}: ${problem.detail}`, options);
    this.code = problem.code;
    this.detail = problem.detail;
    this.status = problem.status;
    this.preview = problem.preview;
    this.failures = problem.failures ?? [];
  }
}
