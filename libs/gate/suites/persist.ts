import { describeError } from '../../errors/errors.js';
import { pause } from '../../processes/pause.js';
import { TaskError } from './task.js';

const TRIES = 3;
const RETRY_MS = 100;

/** Statuses that blame the one request, such as for a prompt that is too long. */
const REFUSALS = [400, 413, 422];
const RATE_LIMITED = 429;
/** From a replica that is down or lacks the adapter, while another may take the trivial request. */
const UNAVAILABLE = [404, 502, 503];

export interface Request<T> {
  send(): Promise<T>;
  /** One that the same model answers, unless it is out. */
  sendTrivial(): Promise<unknown>;
  outage(cause: unknown): Error;
}

/**
 * A request's answer. A failure is the task's own, a `TaskError`, only if it recurs while a trivial
 * request is answered. Otherwise it is thrown as an outage.
 */
export async function persist<T>(request: Request<T>, signal: AbortSignal): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request.send();
    } catch (error) {
      signal.throwIfAborted();
      const status = (error as { status?: number | null }).status ?? 0;
      const isLast = tries === TRIES || REFUSALS.includes(status);
      if (status === RATE_LIMITED || (isLast && UNAVAILABLE.includes(status))) {
        throw request.outage(error);
      }
      // Even a 400 can be the server's state: SGLang gives one for an adapter that it forgot.
      await request.sendTrivial().catch((cause: unknown) => {
        signal.throwIfAborted();
        throw request.outage(cause);
      });
      if (isLast) throw new TaskError(describeError(error));
      await pause(RETRY_MS * tries, signal);
    }
  }
}
