import { describeError } from '../errors/errors.js';
import type { CheckpointPublished } from '../records/types.js';
import { isScopePolicy } from '../scopes/names.js';
import { adapterName } from './adapter-name.js';
import type { Replica } from './replica.js';

/** Hundreds of scopes take minutes to load, in which what is wanted may change. */
const SCOPES_MS = 5000;

export interface Wanted {
  /** The most urgent first. */
  adapters: CheckpointPublished[];
  /** Whether this pipeline published it. A server may hold another's adapters too. */
  isOwn: (name: string) => boolean;
  graceMs: number;
}

/** Brings one replica in line, as far as it can be, and gives what is wrong with it. */
export async function reconcile(replica: Replica, wanted: Wanted): Promise<string[]> {
  const { adapters, isOwn, graceMs } = wanted;
  const names = new Set(adapters.map(adapterName));
  const faults: string[] = [];
  let loaded = new Set<string>();
  try {
    loaded = await replica.shed((name) => isOwn(name) && !names.has(name), graceMs);
  } catch (error) {
    faults.push(describeError(error));
  }
  const late = performance.now() + SCOPES_MS;
  let left = 0;
  for (const published of adapters) {
    if (replica.holds(published, loaded)) continue;
    if (isScopePolicy(published.policy) && performance.now() > late) {
      left++;
      continue;
    }
    await replica.hold(published).catch((error: unknown) => {
      faults.push(`${published.checkpoint}: ${describeError(error)}`);
    });
  }
  if (left > 0) faults.push(`${left} of the scopes' adapters are still to be loaded`);
  return faults;
}
