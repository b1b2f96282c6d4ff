import { describeError } from '../errors/errors.js';

/**
 * - `request_failed`: the gateway did not answer, or answered with an error.
 * - `event_rejected`: an event is not valid, and will not be sent again.
 * - `event_dropped`: events were given up, for want of room or of time.
 * - `edit_unchecked`: an edit's survival could not be measured.
 */
export type ErrorCode = 'request_failed' | 'event_rejected' | 'event_dropped' | 'edit_unchecked';

interface Details {
  status?: number;
  retryAfterMs?: number;
  event?: unknown;
  cause?: unknown;
}

export class OnpolicyError extends Error {
  override readonly name = 'OnpolicyError';
  /** The gateway's HTTP status, if it answered. */
  readonly status: number | undefined;
  /** Its `Retry-After`. */
  readonly retryAfterMs: number | undefined;
  /** The event, where the error is about one. */
  readonly event: unknown;

  constructor(
    readonly code: ErrorCode,
    message: string,
    { status, retryAfterMs, event, cause }: Details = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.status = status;
    this.retryAfterMs = retryAfterMs;
    this.event = event;
  }
}

export type Report = (error: OnpolicyError) => void;

const QUIET_MS = 60_000;

/** The product's handler, made safe to call. Without one: a line on stderr for each code a minute. */
export function reporter(onError: ((error: OnpolicyError) => unknown) | undefined): Report {
  const printedAt = new Map<string, number>();
  const print = (key: string, message: string): void => {
    if (performance.now() - (printedAt.get(key) ?? -Infinity) < QUIET_MS) return;
    printedAt.set(key, performance.now());
    console.warn(`onpolicy: ${message}`);
  };
  const handlerFailed = (error: unknown): void =>
    print('onError', `onError failed: ${describeError(error)}`);
  let handling = false;
  return (error) => {
    // What is given up in bulk is said once, and so always. A handler that emits must not recurse.
    const isSummary = error.code === 'event_dropped' && error.event === undefined;
    if (!onError || handling) {
      print(isSummary ? error.message : error.code, error.message);
      return;
    }
    handling = true;
    try {
      Promise.resolve(onError(error)).catch(handlerFailed);
    } catch (thrown) {
      handlerFailed(thrown);
    }
    handling = false;
  };
}
