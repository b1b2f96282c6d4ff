import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';
import type { Client } from '../../libs/client/client.js';
import type { EventInput } from '../../libs/events/input.js';
import { pause } from '../../libs/processes/pause.js';
import { readCorpus } from './corpus.js';
import { createTypists, react, type Reaction } from './typists.js';

export const POLICY = 'tab';

/** Every checkpoint is served, and so measured, with the same settings. */
export const SAMPLING = { temperature: 0.7, max_tokens: 3 };

/** How many simulated users wait for a suggestion at once. */
const WAVE = 128;

export interface TabOptions {
  cycles: number;
  episodesPerCycle: number;
  seed: number;
  /** The control: each reaction is reported for some other request, so nothing can be learned. */
  shuffled: boolean;
}

/** What one checkpoint did for the simulated users. */
export interface CheckpointRow {
  checkpoint: string;
  requests: number;
  shown: number;
  accepted: number;
  accepted_characters: number;
  /** The pipeline's own figures, read from its warehouse. */
  reward: number;
  reward_standard_error: number;
  /** From its parent's first request to its own promotion. Null for the base model. */
  cycle_ms: number | null;
}

/** Simulated users type against a running pipeline, through its public HTTP API alone. */
export class TabScenario {
  private readonly typists;
  private readonly random;

  constructor(
    private readonly client: Client,
    private readonly options: TabOptions,
    private readonly onProgress: (activity: string) => void,
    private readonly signal: AbortSignal,
  ) {
    this.typists = createTypists(readCorpus(), options.seed);
    this.random = mersenne(options.seed);
  }

  /** Yields a row for each checkpoint that served, once it has been replaced or the run is over. */
  async *run(): AsyncGenerator<CheckpointRow> {
    const { cycles } = this.options;
    let began = performance.now();
    let tally = emptyTally('base', null);
    for (let cycle = 1; cycle <= cycles; cycle++) {
      await this.type(tally, `cycle ${cycle}/${cycles}`);
      const live = await this.awaitDecision(cycle);
      if (live === tally.checkpoint) continue;
      const next = emptyTally(live, performance.now() - began);
      began = performance.now();
      yield await this.withReward(tally);
      tally = next;
    }
    if (tally.requests === 0) await this.type(tally, 'measuring the last checkpoint');
    await this.client.settle(undefined, this.signal);
    yield await this.withReward(tally);
  }

  private async type(tally: Tally, stage: string): Promise<void> {
    const { episodesPerCycle: total } = this.options;
    for (let done = 0; done < total; done += WAVE) {
      this.signal.throwIfAborted();
      this.onProgress(`${stage}: typing, ${done}/${total} requests to ${tally.checkpoint}`);
      const size = Math.min(WAVE, total - done);
      const wave = await Promise.all(Array.from({ length: size }, () => this.ask(tally)));
      const outcomes = wave.map(({ outcome }) => outcome);
      if (this.options.shuffled) this.shuffle(outcomes);
      const events = wave.flatMap(({ episode }, index): EventInput[] => [
        { type: 'suggestion', id: 'suggestion', ...episode, outcome: outcomes[index]! },
        { type: 'close', id: 'close', ...episode },
      ]);
      const { rejected } = await this.client.send(events);
      if (rejected[0]) throw new Error(`the gateway refused an event: ${rejected[0].error}`);
    }
  }

  private async ask(
    tally: Tally,
  ): Promise<{ episode: { conversation_id: string; episode_id: string }; outcome: Reaction }> {
    const moment = this.typists.next();
    const seed = uniformInt(this.random, 0, 2 ** 31 - 1);
    const request = { model: POLICY, prompt: moment.prompt, ...SAMPLING, seed };
    // Named ids, like the seeds, make a run repeat: a batch is ordered by them.
    const id = `${moment.user_id}-${seed}-${moment.rest.length}`;
    const { text, checkpoint, ...episode } = await this.client.complete(request, {
      user: moment.user_id,
      episode: id,
    });
    if (checkpoint !== tally.checkpoint) {
      throw new Error(`${checkpoint} answered while ${tally.checkpoint} was being measured`);
    }
    const outcome = react(moment, text);
    tally.requests++;
    if (outcome !== 'not_shown') tally.shown++;
    if (outcome === 'accepted') {
      tally.accepted++;
      tally.accepted_characters += text.length;
    }
    return { episode, outcome };
  }

  /** Waits until the cycle's candidate has been promoted or refused, and returns the live one. */
  private async awaitDecision(cycle: number): Promise<string> {
    await this.client.settle(undefined, this.signal);
    const [usable] = await this.client.rows<{ episodes: number }>(
      `SELECT sum(episodes) AS episodes FROM ledger
       WHERE status IN ('ready', 'trained') OR excluded_reason = 'training_failed'`,
    );
    const lacking = cycle * this.options.episodesPerCycle - usable!.episodes;
    if (lacking > 0) throw new Error(`no batch will come: ${lacking} episodes are not trainable`);
    for (;;) {
      this.signal.throwIfAborted();
      const { policies } = await this.client.status();
      const { batches, phase, live } = policies.find(({ name }) => name === POLICY)!;
      if (batches >= cycle && phase === 'collecting') return live;
      const activity = phase === 'collecting' ? 'sealing the batch' : phase;
      this.onProgress(`cycle ${cycle}/${this.options.cycles}: ${activity}`);
      await pause(50, this.signal);
    }
  }

  private async withReward(tally: Tally): Promise<CheckpointRow> {
    type Measured = Pick<CheckpointRow, 'checkpoint' | 'reward' | 'reward_standard_error'>;
    const rows = await this.client.rows<Measured>(
      `SELECT checkpoint, mean_reward AS reward, reward_standard_error
       FROM checkpoint_metrics WHERE policy = '${POLICY}'`,
    );
    return { ...tally, ...rows.find(({ checkpoint }) => checkpoint === tally.checkpoint)! };
  }

  private shuffle(items: unknown[]): void {
    for (let last = items.length - 1; last > 0; last--) {
      const other = uniformInt(this.random, 0, last);
      [items[last], items[other]] = [items[other], items[last]];
    }
  }
}

type Tally = Omit<CheckpointRow, 'reward' | 'reward_standard_error'>;

function emptyTally(checkpoint: string, cycle_ms: number | null): Tally {
  return { checkpoint, requests: 0, shown: 0, accepted: 0, accepted_characters: 0, cycle_ms };
}
