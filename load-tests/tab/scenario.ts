import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';
import type { EventInput } from '../../libs/events/input.js';
import { Cycles, type Plan, type Stage } from '../demo/cycles.js';
import { readCorpus } from './corpus.js';
import { createTypists, react, type Reaction } from './typists.js';

export const POLICY = 'tab';

/** Every checkpoint is served, and so measured, with the same settings. */
export const SAMPLING = { temperature: 0.7, max_tokens: 3 };

/** How many simulated users wait for a suggestion at once. */
const WAVE = 128;

export interface TabPlan extends Plan {
  /** The control: each reaction is reported for some other request, so nothing can be learned. */
  readonly shuffled: boolean;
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
  /** From its parent's promotion, or the first request, to its own. Null for the base model. */
  cycle_ms: number | null;
}

type Episode = Record<'conversation_id' | 'episode_id', string>;
type Tally = Pick<CheckpointRow, 'requests' | 'shown' | 'accepted' | 'accepted_characters'>;

/** Simulated users type against a running pipeline. */
export class TabScenario {
  private readonly cycles;
  private readonly typists;
  private readonly random;
  private readonly tallies = new Map<string, Tally>();

  constructor(
    private readonly plan: TabPlan,
    private readonly stage: Stage,
  ) {
    this.cycles = new Cycles(plan, stage);
    this.typists = createTypists(readCorpus(), plan.seed);
    this.random = mersenne(plan.seed);
  }

  /** Yields a row for each checkpoint that was live, once it has been replaced or the run is over. */
  async *run(): AsyncGenerator<CheckpointRow> {
    const { cycles, plan } = this;
    const wave = (): Promise<number> => this.wave();
    const finale = (): Promise<void> =>
      cycles.repeat(wave, plan.episodes, 'measuring the last checkpoint');
    for await (const { checkpoint, promoted, cycle_ms } of cycles.run(wave, finale)) {
      const tally = this.tallies.get(checkpoint);
      if (!promoted || !tally) continue;
      yield { checkpoint, ...tally, ...(await this.rewardOf(checkpoint)), cycle_ms };
    }
    await cycles.resume();
  }

  private async wave(): Promise<number> {
    const size = Math.min(WAVE, this.plan.episodes);
    const wave = await Promise.all(Array.from({ length: size }, () => this.ask()));
    const outcomes = wave.map(({ outcome }) => outcome);
    if (this.plan.shuffled) this.shuffle(outcomes);
    await this.cycles.send(wave.flatMap(({ episode }, index) => endOf(episode, outcomes[index]!)));
    return size;
  }

  private async ask(): Promise<{ episode: Episode; outcome: Reaction }> {
    const moment = this.typists.next();
    const seed = uniformInt(this.random, 0, 2 ** 31 - 1);
    const request = { model: POLICY, prompt: moment.prompt, ...SAMPLING, seed };
    // A batch is ordered by its ids, so they are seeded too.
    const id = `${moment.user_id}-${seed}-${moment.rest.length}`;
    const { text, checkpoint, ...episode } = await this.stage.client.complete(request, {
      user: moment.user_id,
      episode: id,
    });
    const tally = this.tallies.get(checkpoint) ?? emptyTally();
    this.tallies.set(checkpoint, tally);
    const outcome = react(moment, text);
    tally.requests++;
    if (outcome !== 'not_shown') tally.shown++;
    if (outcome === 'accepted') {
      tally.accepted++;
      tally.accepted_characters += text.length;
    }
    return { episode, outcome };
  }

  private async rewardOf(checkpoint: string) {
    const [row] = await this.stage.client.rows<
      Pick<CheckpointRow, 'reward' | 'reward_standard_error'>
    >(
      `SELECT mean_reward AS reward, reward_standard_error
       FROM checkpoint_metrics WHERE policy = '${POLICY}' AND checkpoint = '${checkpoint}'`,
    );
    return row!;
  }

  private shuffle(items: unknown[]): void {
    for (let last = items.length - 1; last > 0; last--) {
      const other = uniformInt(this.random, 0, last);
      [items[last], items[other]] = [items[other], items[last]];
    }
  }
}

/** What an editor reports once its user has reacted. */
export function endOf(episode: Episode, outcome: Reaction): EventInput[] {
  return [
    { type: 'suggestion', id: 'suggestion', ...episode, outcome },
    { type: 'close', id: 'close', ...episode },
  ];
}

function emptyTally(): Tally {
  return { requests: 0, shown: 0, accepted: 0, accepted_characters: 0 };
}
