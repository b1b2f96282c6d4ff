import type { Client } from '../../libs/client/client.js';
import { note } from './terminal.js';

const SETTLE_MS = 10_000;

/** Gives a running pipeline a while to bring its warehouse up to date. */
export async function catchUp(client: Client): Promise<void> {
  // A wrong address must not pass for a warehouse that is behind.
  await client.status();
  await client.settle(undefined, AbortSignal.timeout(SETTLE_MS)).catch(() => {
    note('The warehouse is behind, so the newest episodes may be missing.');
  });
}
