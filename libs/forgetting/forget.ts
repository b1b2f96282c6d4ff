import type { Artifacts } from '../artifacts/artifacts.js';
import type { Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import type { Log } from '../log/log.js';
import { pause } from '../processes/pause.js';
import type { ForgottenBatch } from '../records/types.js';
import type { Releases } from '../release/releases.js';
import { findStrays } from '../retention/strays.js';
import { forgottenUris } from '../retention/unwanted.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { awaitCopies } from './eraser.js';
import { readErasures } from './erasures.js';
import { hashOf, type Kind } from './hashes.js';
import { taughtBy } from './learners.js';
import { relatedTo } from './related.js';
import type { ForgetRequest, Forgotten } from './request.js';
import { survey } from './survey.js';
import { tombstonesOf, type Forgetting } from './tombstones.js';

const POLL_MS = 250;
const END_OF_TIME = Date.UTC(2200, 0);

export interface Stores {
  config: Pick<Config, 'policies' | 'log' | 'dedup_horizon'>;
  log: Log;
  warehouse: Warehouse;
  artifacts: Artifacts;
  releases: Releases;
}

/** Appends the tombstone, and waits for the warehouse service to act on it. It only reads ClickHouse. */
export async function forget(
  request: ForgetRequest,
  stores: Stores,
  signal: AbortSignal,
): Promise<Forgotten> {
  const { log, warehouse, releases } = stores;
  const { kind, subject } = subjectOf(request);
  const { dry_run } = request;
  const tombstones = tombstonesOf(log);
  const own = (): Forgetting[] => tombstones.forgettings.filter((one) => one.subject === subject);

  const [{ scopes, ...found }, related] = await awaitCopies(log, signal)
    .then(() => tombstones.catchUp())
    .then(() => warehouse.client())
    .then((client) =>
      Promise.all([survey(client, subject, END_OF_TIME), relatedTo(client, kind, subject)]),
    )
    .catch(failure('nothing was forgotten'));
  const forgotten_before = own().at(-1)?.requested_at ?? null;
  const requested_at = Math.max(Math.ceil(log.now()), (forgotten_before ?? 0) + 1);
  await releases.catchUp();
  const open = new Set(
    releases.batches.all().flatMap(({ sealed, answer }) => (answer ? [] : sealed.batch_id)),
  );

  if (!dry_run) {
    const reason = `a ${kind} was forgotten`;
    const tombstone = { type: 'tombstone', policy: '', reason, subject, requested_at } as const;
    await tombstones
      .append([{ ...tombstone, at: requested_at, hashes: [], batches: [] }], signal)
      .catch(failure('the log did not confirm the tombstone, so ask again'));
    await finish(tombstone, stores, signal).catch(
      failure('the tombstone stands, and the rest will finish by itself once this is mended'),
    );
  }

  const listed = [...own().flatMap(({ batches }) => batches), ...(dry_run ? found.batches : [])];
  const batches = [...new Map(listed.map((one) => [one.batch_id, one])).values()];
  const removed = {
    ...found,
    conversations: found.conversations.length,
    batches: found.batches.length,
    conventions: found.conventions.length,
    reward_models: found.reward_models.length,
  };
  const matched = Object.values(removed).some((count) => count > 0);
  const wasAbandoned = ({ policy, batch_id }: ForgottenBatch): boolean =>
    open.has(batch_id) &&
    releases.batches.batch(policy, batch_id)?.answer?.type !== 'checkpoint_published';
  return {
    ...{ kind, subject, dry_run, matched, forgotten_before, removed, scopes, related },
    batches: batches.map((one) => ({ ...one, abandoned: wasAbandoned(one) })),
    checkpoints: taughtBy(releases, batches, request.scope),
    log_expires_at:
      (matched ? requested_at : (forgotten_before ?? requested_at)) + stayOnLog(stores.config),
  };
}

function subjectOf(request: ForgetRequest): { kind: Kind; subject: string } {
  const { user_id, scope, conversation_id } = request;
  const kind = user_id ? 'user' : scope ? 'scope' : 'conversation';
  return { kind, subject: hashOf(kind, (user_id ?? scope ?? conversation_id)!) };
}

const failure =
  (outcome: string) =>
  (cause: unknown): never => {
    throw new Error(`${outcome}: ${describeError(cause)}`);
  };

/** Waits for the rows to go, and deletes the batches. A controller would do that too. */
async function finish(
  request: Pick<Forgetting, 'subject' | 'requested_at'>,
  { config, log, warehouse, artifacts, releases }: Stores,
  signal: AbortSignal,
): Promise<void> {
  const policies = [...config.policies.keys()].flatMap((name) => [
    name,
    ...releases.scopesOf(name),
  ]);
  // Nothing tells what a broken-off sealing left. Looked for later, they could be a new sealing's.
  const strays = await findStrays(artifacts, releases, policies);
  for (;;) {
    const { done, failure } = (await readErasures(await warehouse.client()))(request);
    if (done) break;
    if (failure) throw new Error(failure);
    // This throws if the warehouse service has stopped.
    await awaitCopies(log, signal);
    await pause(POLL_MS, signal);
    signal.throwIfAborted();
  }
  const tombstones = tombstonesOf(log);
  await Promise.all([tombstones.catchUp(), releases.catchUp()]);
  for (const { uri, policy, batch_id, isBatch } of strays) {
    const isNamed = releases.batches.batch(policy, batch_id)?.sealed.uri === uri;
    if (isBatch && !isNamed) await artifacts.remove(uri);
  }
  const own = tombstones.forgettings.filter(({ subject }) => subject === request.subject);
  for (const uri of forgottenUris(own, releases.batches)) await artifacts.remove(uri);
}

/** An open episode still gets its reward, and the embedded log keeps what a rewarder would replay. */
function stayOnLog({ policies, log, dedup_horizon }: Stores['config']): number {
  const life = Math.max(...[...policies.values()].map(({ max_age, window }) => max_age + window));
  return life + Math.max(log.retention, log.kafka ? 0 : dedup_horizon + life);
}
