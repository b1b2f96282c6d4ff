import { InputError } from '../errors/errors.js';
import { assign, type Assignment, type Split } from '../release/assignment.js';
import { OnpolicyError } from './errors.js';
import { retrying } from './retry.js';
import { readPage, type Connection } from './subscription.js';

export interface RouterOptions {
  /** How long to wait for the first answer. Default: through any outage. */
  timeoutMs?: number | undefined;
  /** Gives up that wait or, later, stops following. */
  signal?: AbortSignal | undefined;
}

/** At least one. A policy that assigns by conversation needs `conversation_id`. */
interface Caller {
  user_id?: string | number | undefined;
  conversation_id?: string | number | undefined;
  /** A scope that has a policy of its own is assigned under that one. */
  scope?: string | number | undefined;
}

/** Assigns users to a policy's checkpoints with no request. In an outage it keeps its last split. */
export interface Router {
  /** The same answer as `GET /v1/policies/{name}/assignment`. */
  assign(caller: Caller): Assignment;
  readonly split: Split;
}

/**
 * The checkpoint stream says when the split changes, and the gateway says to what: an old SDK then
 * cannot misread a new release event, and the model server's names need not be known here.
 */
export async function openRouter(
  policy: string,
  { timeoutMs, signal: given }: RouterOptions,
  { gateway, report, closed }: Connection,
): Promise<Router> {
  const late = new AbortController();
  const signal = AbortSignal.any([late.signal, closed, ...(given ? [given] : [])]);
  const path = `/v1/policies/${encodeURIComponent(policy)}/split`;
  let cursor: string | undefined;
  let split: Split;
  /** With scopes, the events of their policies change the split too. */
  let followed: string | undefined = policy;

  /** The split is read after an idle wait too, since a restart can change it with no event. */
  const refresh = async (background: boolean): Promise<true> => {
    // A failure leaves no cursor, so that the next try reads at once, and fits even a new log.
    const query = { policy: followed, cursor, from: 'end', signal, background } as const;
    cursor = undefined;
    const page = await readPage(gateway, 'checkpoints', query);
    split = await gateway.call<Split>({ path, signal, background }, ({ arms }) => !!arms?.length);
    cursor = page.cursor;
    followed = split.scopes ? undefined : policy;
    return true;
  };
  const follow = async (): Promise<void> => {
    const options = { signal, report, background: true, retries: () => true };
    while (await retrying(() => refresh(true), options));
  };

  const giveUp = (): void =>
    late.abort(
      new OnpolicyError('request_failed', `no split of ${policy} came in ${timeoutMs!} ms`),
    );
  const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
  await retrying(() => refresh(false), { signal, report }).finally(() => clearTimeout(timer));
  signal.throwIfAborted();
  void follow();
  return {
    assign(caller) {
      const [user_id, conversation_id, scope] = [
        caller.user_id,
        caller.conversation_id,
        caller.scope,
      ].map((id) => String(id ?? '') || null);
      // Every caller without one would draw the same lot.
      if (!user_id && !conversation_id) {
        throw new InputError('user_id: is required; without a user, give conversation_id');
      }
      return assign(split, { user_id, conversation_id, scope });
    },
    get split() {
      return split;
    },
  };
}
