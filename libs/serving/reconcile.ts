import { describeError } from '../errors/errors.js';
import type { CheckpointPublished } from '../records/types.js';
import { adapterName } from './adapter-name.js';
import type { Replica } from './replica.js';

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
  for (const published of adapters) {
    await replica.keep(published, loaded).catch((error: unknown) => {
      faults.push(`${published.checkpoint}: ${describeError(error)}`);
    });
  }
  return faults;
}
