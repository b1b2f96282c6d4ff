import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../../../libs/client/client.js';
import { check } from '../benchmark.js';

/** What a load sent. Its rewards are quarters, so that their sum is exact. */
export interface Totals {
  episodes: number;
  reward: number;
  /** The sum of all token ids. */
  tokens: number;
}

/** Throws unless SQL shows each episode once, trainable, with its reward and its tokens. */
export async function checkTotals(client: Client, sent: Totals): Promise<void> {
  const [found] = await client.rows(
    `SELECT count() AS episodes, sum(reward) AS reward,
       (SELECT sum(arraySum(prompt_tokens) + arraySum(completion_tokens)) FROM inferences) AS tokens
     FROM episodes WHERE status = 'ready'`,
  );
  const difference = `sent ${JSON.stringify(sent)}, but SQL has ${JSON.stringify(found)}`;
  check(isDeepStrictEqual(sent, found), difference);
}
