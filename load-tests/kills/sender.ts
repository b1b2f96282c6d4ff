// A product that sends again whatever was not acknowledged, and nothing that was.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../libs/client/client.js';
import type { EventInput } from '../../libs/events/input.js';
import { seededRandom } from '../../libs/model/random.js';
import { check } from '../bench/benchmark.js';
import { event } from '../bench/event.js';
import { logprobsOf, tokensOf } from '../bench/tokens.js';

export const POLICY = 'ide';

const EPISODES_A_REQUEST = 20;
const PAUSE_MS = 25;

/** Each request opens episodes and closes those of the one before, so that some span every kill. */
export class Sender {
  /** What each episode must earn, by the preset `tab`. */
  readonly rewards = new Map<string, number>();
  /** How many requests a kill left without an answer. */
  unanswered = 0;
  private readonly random: () => number;
  private open: string[] = [];
  private unacknowledged: EventInput[] = [];

  constructor(private readonly name: string) {
    this.random = seededRandom(name);
  }

  /** Sends until the pipeline is killed. */
  async run(client: Client, isKilled: () => boolean): Promise<void> {
    try {
      while (!isKilled()) {
        await this.send(client, EPISODES_A_REQUEST);
        await sleep(PAUSE_MS);
      }
    } catch (error) {
      if (!isKilled()) throw error;
      this.unanswered++;
    }
  }

  async finish(client: Client): Promise<void> {
    while (this.open.length + this.unacknowledged.length > 0) await this.send(client, 0);
  }

  private async send(client: Client, opening: number): Promise<void> {
    if (this.unacknowledged.length === 0) {
      const endings = this.open.flatMap((id) => this.ending(id));
      const first = this.rewards.size;
      this.open = Array.from({ length: opening }, (_, at) => `${this.name}-${first + at}`);
      this.unacknowledged = [...endings, ...this.open.map((id) => this.inference(id))];
    }
    const { rejected } = await client.send(this.unacknowledged);
    check(rejected.length === 0, JSON.stringify(rejected[0]));
    this.unacknowledged = [];
  }

  private inference(id: string): EventInput {
    return event('inference', id, {
      policy: POLICY,
      checkpoint: 'base',
      prompt_tokens: tokensOf(128, this.random),
      completion_tokens: tokensOf(8, this.random),
      logprobs: logprobsOf(8, this.random),
    });
  }

  private ending(id: string): EventInput[] {
    const isAccepted = this.random() < 0.5;
    this.rewards.set(id, isAccepted ? 0.75 : -0.25);
    const outcome = isAccepted ? 'accepted' : 'rejected';
    return [event('suggestion', id, { outcome }), event('close', id)];
  }
}
