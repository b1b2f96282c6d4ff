import { describeError } from '../errors/errors.js';
import { awaitConsumers, offsetsOf, SCORER, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { Tombstone, TrainingFailed } from '../records/types.js';
import { Releases } from '../release/releases.js';
import { deleting } from '../warehouse/deleting.js';
import { select } from '../warehouse/select.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { noteErasure, pendingForgettings } from './erasures.js';
import { hashOf } from './hashes.js';
import { survey } from './survey.js';
import { eraseRows } from './tables.js';
import { tombstonesOf, type Forgetting } from './tombstones.js';

/** Forgettings that wait together share their mutations. */
const MOST_AT_ONCE = 500;
const HASHES_PER_TOMBSTONE = 10_000;
/** A gateway knows a broker's clock only roughly, so the time of its tombstone counts too. */
const CLOCK_SKEW_MS = 10_000;
const POLL_MS = 5000;
/** A try scans the warehouse, so one that failed is not repeated at once. */
const LOOK_AGAIN_MS = 60_000;

/** Waits until the warehouse holds all that was acknowledged so far, and its dead letters. */
export async function awaitCopies(log: Log, signal: AbortSignal): Promise<void> {
  for (const stage of [[SCORER], WAREHOUSE]) {
    await awaitConsumers(() => offsetsOf(log, stage), signal);
  }
}

/** Carries out each forgetting that is on the log and not yet done in the warehouse. */
export class Eraser {
  private lastLook = { forgettings: 0, time: -Infinity };

  constructor(
    private readonly log: Log,
    private readonly warehouse: Warehouse,
  ) {}

  /** Waits a while for something to do. Gives the forgettings that it finished. */
  async step(signal: AbortSignal): Promise<Forgetting[]> {
    const tombstones = tombstonesOf(this.log);
    const isNew = (): boolean => tombstones.forgettings.length > this.lastLook.forgettings;
    if (!isNew()) await tombstones.catchUp({ waitMs: POLL_MS, signal });
    if (signal.aborted) return [];
    if (!isNew() && performance.now() < this.lastLook.time + LOOK_AGAIN_MS) return [];
    this.lastLook = { forgettings: tombstones.forgettings.length, time: performance.now() };
    const pending = await pendingForgettings(this.log, this.warehouse);
    for (let at = 0; at < pending.length; at += MOST_AT_ONCE) {
      const some = pending.slice(at, at + MOST_AT_ONCE);
      await this.erase(some, signal).catch(async (cause: unknown) => {
        signal.throwIfAborted();
        const failed = { done: false, failure: describeError(cause) };
        await noteErasure(await this.warehouse.client(), some, failed);
        throw new Error('a forgetting is unfinished, and holds up all training', { cause });
      });
    }
    return pending;
  }

  private async erase(forgettings: Forgetting[], signal: AbortSignal): Promise<void> {
    const { log, warehouse } = this;
    const releases = new Releases(log);
    const countBatches = (): Promise<number> =>
      releases.catchUp().then(() => releases.batches.all().length);
    // A sealing that had made its last check before the tombstone may reach the log after it.
    let sealed: number;
    do {
      sealed = await countBatches();
      await awaitCopies(log, signal);
      // Only the rows tell what they taught, so that goes on the log before they are deleted.
      for (const forgetting of forgettings) await this.list(forgetting, signal);
      await this.abandon(forgettings, releases, signal);
      // The copier drops from here on what the lists name. What it had already read must land first.
      await awaitCopies(log, signal);
    } while ((await countBatches()) > sealed);
    const subjects = forgettings.map(({ subject }) => subject);
    await deleting(warehouse, signal, (deleter) => eraseRows(deleter, tombstonesOf(log), subjects));
    await noteErasure(await warehouse.client(), forgettings, { done: true, failure: '' });
  }

  /** Appends what goes with the subject, as far as no tombstone in this warehouse says so yet. */
  private async list(forgetting: Forgetting, signal: AbortSignal): Promise<void> {
    const { subject, requested_at, reason } = forgetting;
    const client = await this.warehouse.client();
    const [copied] = await select<{ time: number; tombstones: number; listed: string[] }>(
      client,
      `SELECT toUnixTimestamp64Milli(min(log_time)) AS time, uniqExact(log_offset) AS tombstones,
         groupArrayArray(hashes) AS listed
       FROM raw_tombstones
       WHERE subject = {subject:String} AND requested_at = fromUnixTimestamp64Milli({requested_at:Int64})`,
      { subject, requested_at },
    );
    const { time, tombstones, listed } = copied!;
    const until = Math.min(Math.max(time, requested_at), requested_at + CLOCK_SKEW_MS);
    const found = await survey(client, subject, until);
    const known = new Set(listed);
    const hashes = [
      ...found.conversations,
      ...found.conventions.map((id) => hashOf('convention', id)),
      ...found.reward_models.map((policy) => hashOf('taste', policy)),
    ].filter((hash) => !known.has(hash));
    const batches = found.batches.filter(({ batch_id }) =>
      forgetting.batches.every((one) => one.batch_id !== batch_id),
    );
    if (tombstones > 1 && hashes.length + batches.length === 0) return;

    const began = Math.max(Math.ceil(this.log.now()), forgetting.at + 1);
    const length = Math.max(1, Math.ceil(hashes.length / HASHES_PER_TOMBSTONE));
    const parts = Array.from({ length }, (_, nth): Tombstone => ({
      ...{ type: 'tombstone', policy: '', reason, subject, requested_at, at: began + nth },
      hashes: hashes.slice(nth * HASHES_PER_TOMBSTONE, (nth + 1) * HASHES_PER_TOMBSTONE),
      batches: nth === 0 ? batches : [],
    }));
    await tombstonesOf(this.log).append(parts, signal);
  }

  /** Fails those of their batches that still wait for their trainer, as `exclude` does. */
  private async abandon(
    forgettings: Forgetting[],
    releases: Releases,
    signal: AbortSignal,
  ): Promise<void> {
    const batches = forgettings.flatMap((forgetting) => forgetting.batches);
    if (batches.length === 0) return;
    await releases.catchUp();
    const failures = batches.flatMap(({ policy, batch_id }): TrainingFailed[] => {
      const { cycle } = releases.of(policy);
      if (cycle.phase !== 'training' || cycle.batch.batch_id !== batch_id) return [];
      const reason = 'it held episodes that were forgotten';
      return [{ type: 'training_failed', policy, batch_id, reason }];
    });
    await releases.append(failures, (messages) => this.log.append(messages), signal);
  }
}
