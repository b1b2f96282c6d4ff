// Whole cycles on the tiny model: served through the proxy, trained, gated and promoted.
import type { Client } from '../../../libs/client/client.js';
import type { EventInput } from '../../../libs/events/input.js';
import { namesOf } from '../../../libs/release/release.js';
import type { Reply } from '../../../libs/serving/wire.js';
import { policyStatus } from '../../demo/cycles.js';
import { readCorpus } from '../../tab/corpus.js';
import { endOf, POLICY, SAMPLING } from '../../tab/scenario.js';
import { createTypists, react } from '../../tab/typists.js';
import { check } from '../benchmark.js';
import { eventsOf, sealingOf, until } from './cohort.js';

const WAVE = 128;
const PROBE = { model: POLICY, prompt: 'const', max_tokens: 1, seed: 0, logprobs: 5 };

/** In seconds. `gate` and `training` are the loop's work, and the others its overhead. */
export type Timing = Record<'sealing' | 'starting' | 'training' | 'gate' | 'serving', number>;

export class Loop {
  private readonly typists = createTypists(readCorpus(), 1);
  private episodes = 0;

  constructor(
    private readonly client: Client,
    private readonly size: number,
  ) {}

  async cycle(number: number): Promise<Timing> {
    const { client, size } = this;
    const { checkpoint } = namesOf(POLICY, number);
    const before = await this.probe();
    for (let left = size; left > 0; left -= WAVE) {
      const wave = Array.from({ length: Math.min(WAVE, left) }, () => this.suggest());
      await client.send((await Promise.all(wave)).flat());
    }
    await until(checkpoint, async () => {
      const { batches, phase, failure } = await policyStatus(client, POLICY);
      check(!failure, `training failed: ${failure?.reason}`);
      return batches === number && phase !== 'training';
    });
    let served = before;
    await until(`an answer from ${checkpoint}`, async () => {
      served = await this.probe();
      return served.checkpoint === checkpoint;
    });
    check(served.logprobs !== before.logprobs, `${checkpoint} answers as its parent did`);

    await client.settle();
    const { closed, batch } = await sealingOf(client, POLICY, { number, size });
    const published = (await eventsOf(client, POLICY, 'checkpoint_published')).at(-1)!;
    const { rows, training_seconds: training = NaN } = published.diagnostics;
    check(training >= 0, `${checkpoint} does not say how long it trained`);
    check(rows === size, `${checkpoint} was trained on ${rows} rows, not ${size}`);
    const promoted = (await eventsOf(client, POLICY, 'checkpoint_promoted')).at(-1)!;
    const verdicts = await eventsOf(client, POLICY, 'checkpoint_evaluated');
    const cleared = verdicts.findLast(({ time }) => time <= promoted.time)!;
    return {
      sealing: (batch.time - closed) / 1000,
      // All of the trainer's time but its steps, so storing the adapter counts too.
      starting: (published.time - batch.time) / 1000 - training,
      training,
      gate: (cleared.time - published.time) / 1000,
      serving: (served.time - cleared.time) / 1000,
    };
  }

  /** A call that is private, and so joins no batch. */
  private async probe(): Promise<{ checkpoint: string | null; logprobs: string; time: number }> {
    const id = `probe-${this.episodes++}`;
    const reply = await fetch(`${this.client.url}/v1/completions`, {
      method: 'POST',
      headers: { 'x-onpolicy-episode': id, 'x-onpolicy-private': 'true' },
      body: JSON.stringify(PROBE),
    });
    const { choices } = (await reply.json()) as Reply;
    const time = Date.now();
    check(reply.ok, `the proxy answered ${reply.status}`);
    await this.client.send(endOf({ conversation_id: id, episode_id: id }, 'rejected'));
    const logprobs = JSON.stringify(choices![0]!.logprobs!.top_logprobs);
    return { checkpoint: reply.headers.get('x-onpolicy-checkpoint'), logprobs, time };
  }

  private async suggest(): Promise<EventInput[]> {
    const moment = this.typists.next();
    const seed = this.episodes++;
    const { text, conversation_id, episode_id } = await this.client.complete(
      { model: POLICY, prompt: moment.prompt, seed, ...SAMPLING },
      { user: moment.user_id, episode: `episode-${seed}` },
    );
    return endOf({ conversation_id, episode_id }, react(moment, text));
  }
}
