import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Completion } from '../../libs/client/client.js';
import { BASE } from '../../libs/release/release.js';
import type { Operation } from '../../libs/release/requests.js';
import { onpolicy } from './pipeline.js';

const USERS = 8;
const WARM_UP_MS = 1000;
/** A gateway that was slow to hear of the rollback would show in this time. */
const WATCH_MS = 3000;
const TRAINING_MS = 120_000;

export interface Round {
  /** To the end of the last answer that the bad checkpoint gave. */
  sinceCommandMs: number;
  sinceRequestMs: number;
  requests: number;
  failed: number;
}

const ask = (users: Client, user: number): Promise<Completion> =>
  users.complete(
    { model: 'tab', prompt: 'def ', max_tokens: 8 },
    { user: `user-${user}`, episode: randomUUID() },
  );

/** Has the pipeline train and promote a checkpoint, and leaves it paused. */
export async function release(operators: Client, users: Client): Promise<string> {
  const reason = 'a measurement';
  await operators.operate('tab', { action: 'resume', reason });
  for (const deadline = Date.now() + TRAINING_MS; Date.now() < deadline;) {
    await sleep(100);
    const { live, phase } = (await operators.status()).policies.find(({ name }) => name === 'tab')!;
    if (live !== BASE) {
      await operators.operate('tab', { action: 'pause', reason });
      return live;
    }
    if (phase !== 'collecting') continue;
    const { conversation_id, episode_id } = await ask(users, 0);
    const outcome = Math.random() < 0.5 ? 'accepted' : 'rejected';
    await users.send([
      { type: 'suggestion', id: randomUUID(), conversation_id, episode_id, outcome },
      { type: 'close', id: randomUUID(), conversation_id, episode_id },
    ]);
  }
  const status = await onpolicy('status', '--url', operators.url);
  throw new Error(`no checkpoint was promoted in ${TRAINING_MS / 1000} s:\n${status}`);
}

/** Runs `onpolicy rollback` while users ask without a pause. */
export async function rollBack(bad: string, operators: Client, users: Client): Promise<Round> {
  const done = new AbortController();
  let [requests, failed, lastBad, last] = [0, 0, 0, ''];
  const asking = Array.from({ length: USERS }, async (_, user) => {
    while (!done.signal.aborted) {
      requests += 1;
      const answer = await ask(users, user).catch(() => null);
      if (answer) last = answer.checkpoint;
      else failed += 1;
      if (answer?.checkpoint === bad) lastBad = Date.now();
    }
  });
  try {
    await sleep(WARM_UP_MS);
    const typedAt = Date.now();
    const output = await onpolicy('rollback', bad, '--json', '--url', operators.url);
    const { request, live } = JSON.parse(output) as Operation;
    await sleep(WATCH_MS);
    done.abort();
    await Promise.all(asking);
    if (lastBad < typedAt) throw new Error(`${bad} was not serving when the command began`);
    if (last !== live) throw new Error(`${last} still serves, and not ${live}`);
    const [sinceCommandMs, sinceRequestMs] = [lastBad - typedAt, lastBad - request.at];
    return { sinceCommandMs, sinceRequestMs, requests, failed };
  } finally {
    done.abort();
  }
}
