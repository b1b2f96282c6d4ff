import { setTimeout as sleep } from 'node:timers/promises';
import { median } from '../../../libs/stats/median.js';
import { withFolder, withProduct } from '../product.js';

/** The start's compiling and collecting are over by then. */
const SETTLE_MS = 15_000;
const PERIODS = 3;

/** The share of a core that the whole pipeline uses with no traffic. */
export function idleShare(seconds: number): Promise<number> {
  return withFolder((folder) =>
    withProduct({ folder }, async (product) => {
      await sleep(SETTLE_MS);
      const shares: number[] = [];
      while (shares.length < PERIODS) {
        const before = product.cpuSeconds();
        await sleep((1000 * seconds) / PERIODS);
        shares.push((product.cpuSeconds() - before) / (seconds / PERIODS));
      }
      return median(shares);
    }),
  );
}
