// The pipeline at its extremes: with no traffic, with far too much, and with very long conversations.
import { median } from '../../libs/stats/median.js';
import { whole, type Benchmark } from './benchmark.js';
import { idleShare } from './limits/idle.js';
import { eventMicroseconds } from './limits/long-conversation.js';
import { overload } from './limits/overload.js';
import { withFolder, withProduct } from './product.js';

const IDLE_TARGET = 0.03;
const SHORT = { conversations: 5000, turns: 10 };
const LONG = { conversations: 5, turns: 10_000 };
const ROUNDS = 3;

export const bench: Benchmark = async (print, scale) => {
  const idle = await idleShare(30 * scale);
  print(`idle: ${(100 * idle).toFixed(1)}% of a core`);

  const flooded = await overload(20 * scale);
  print(
    `overload: ${whole(flooded.accepted)} requests taken and ${whole(flooded.refused)} refused ` +
      `with 429, in at most ${flooded.memory_gb.toFixed(2)} GB`,
  );

  const event_us = await withFolder((folder) =>
    withProduct({ folder }, async (product) => {
      const [short, long]: [number[], number[]] = [[], []];
      // The first round is the warm-up.
      for (let round = 0; round <= ROUNDS; round++) {
        short.push(await eventMicroseconds(product, SHORT));
        long.push(await eventMicroseconds(product, LONG));
      }
      return { short: median(short.slice(1)), long: median(long.slice(1)) };
    }),
  );
  print(
    `µs of CPU for each event: ${event_us.short.toFixed(1)} with ${SHORT.turns} turns, ` +
      `${event_us.long.toFixed(1)} with ${whole(LONG.turns)}`,
  );
  const ratio = Math.min(IDLE_TARGET / idle, event_us.short / event_us.long);
  return { ratio, idle, overload: flooded, event_us };
};
