import type { ClickHouseClient } from '@clickhouse/client';
import { COHORT_EPISODES, type Cohort } from '../batches/cohort.js';
import { loadTokenizer, type Tokenizer } from '../model/tokenizer.js';
import type { Hint } from '../records/types.js';
import { TASTE } from '../taste/names.js';
import { select } from '../warehouse/select.js';
import { keyOf, PAGE, withCourses, type Episode } from './courses.js';
import { Critic } from './critic.js';
import { evidenceOf } from './evidence.js';
import { placerFor, type Insertion, type Placer } from './placing.js';
import { hintsByRule } from './rules.js';
import type { HintSettings } from './settings.js';
import { byInference, type HintedBatch, type Targeted } from './stored.js';

/** A conversation with none of these signals gets no hint from a rule. */
const CANDIDATES = `
  SELECT conversation_id FROM raw_observations
  WHERE conversation_id IN (SELECT conversation_id FROM (${COHORT_EPISODES})) AND (
    outcome = 'invalid' OR type = 'feedback' AND name != '${TASTE}'
    OR type = 'follow_up' AND value >= {min_dissatisfied:Float64}
  )`;

const EPISODES = `
  SELECT conversation_id, episode_id, inference_ids, is_criticised FROM (
    SELECT conversation_id, episode_id, inference_ids,
      toBool(reward < {baseline:Float64} AND row_number() OVER (
        ORDER BY reward, arrived_at DESC, conversation_id, episode_id
      ) <= {criticised:UInt32}) AS is_criticised
    FROM (${COHORT_EPISODES})
  )
  WHERE is_criticised OR conversation_id IN (${CANDIDATES})
  ORDER BY is_criticised DESC, conversation_id`;

const PROMPTS = `
  SELECT conversation_id, id, prompt_tokens FROM inferences
  WHERE conversation_id IN {conversations:Array(String)} AND id IN {ids:Array(String)}
    AND notEmpty(prompt_tokens)`;

/** Makes one policy's hints as its batches are sealed. */
export class Hinter {
  private tokenizer?: Tokenizer;
  private current?: { batch_id: string; critic: Critic };

  constructor(
    private readonly settings: HintSettings,
    private readonly modelDir: string,
    private readonly warn: (message: string) => void,
  ) {}

  /** Throws an `InputError` if the model's tokenizer cannot be used. */
  async open(): Promise<Tokenizer> {
    return (this.tokenizer ??= await loadTokenizer(this.modelDir));
  }

  /**
   * Hands `record` the hints of a cohort whose mean reward is `baseline`, a page at a time.
   * `writeBatch` takes them in once they are in the warehouse.
   */
  async prepare(
    client: ClickHouseClient,
    cohort: Cohort,
    batch_id: string,
    baseline: number,
    record: (hints: Hint[]) => Promise<void>,
    signal: AbortSignal,
  ): Promise<HintedBatch> {
    const { settings } = this;
    const tokenizer = await this.open();
    const place = placerFor(tokenizer);
    const critic = this.criticOf(batch_id);
    const episodes = await select<Episode & { is_criticised: boolean }>(client, EPISODES, {
      ...cohort,
      baseline,
      min_dissatisfied: settings.min_dissatisfied,
      criticised: settings.critic?.max_episodes ?? 0,
    });
    const { policy, arrived_until } = cohort;
    const batch = { type: 'hint', policy, batch_id, arrived_until } as const;

    for (const page of pagesOf(episodes)) {
      signal.throwIfAborted();
      const found = (await withCourses(client, page)).map(async (episode) => {
        const evidence = (): Promise<string> => evidenceOf(client, tokenizer, episode);
        const review = episode.is_criticised ? await critic!.review(episode, evidence, signal) : [];
        return byInference(episode, [...hintsByRule(episode, settings), ...review]);
      });
      for (const targets of pagesOf((await Promise.all(found)).flat())) {
        const placed = await placeAll(client, targets, place);
        // Another sealing of this batch may have begun.
        signal.throwIfAborted();
        await record(placed.map((hint) => ({ ...batch, ...hint })));
      }
    }
    return { batch_id, every_inference: settings.every_inference };
  }

  private criticOf(batch_id: string): Critic | undefined {
    const { critic } = this.settings;
    if (critic && this.current?.batch_id !== batch_id)
      this.current = { batch_id, critic: new Critic(critic, this.warn) };
    return this.current?.critic;
  }
}

type Placed = Targeted & Insertion;

/** One prompt at a time, since an agent's are long. */
async function placeAll(
  client: ClickHouseClient,
  targets: Targeted[],
  place: Placer,
): Promise<Placed[]> {
  const wanted = new Map(targets.map((one) => [keyOf(one.conversation_id, one.inference_id), one]));
  const result = await client.query({
    query: PROMPTS,
    format: 'JSONEachRow',
    query_params: {
      conversations: targets.map(({ conversation_id }) => conversation_id),
      ids: targets.map(({ inference_id }) => inference_id),
    },
  });
  type Prompt = { conversation_id: string; id: string; prompt_tokens: number[] };
  const placed: Placed[] = [];
  for await (const rows of result.stream<Prompt>()) {
    for (const row of rows) {
      const { conversation_id, id, prompt_tokens } = row.json<Prompt>();
      const target = wanted.get(keyOf(conversation_id, id));
      if (target) placed.push({ ...target, ...place(prompt_tokens, target.text) });
    }
  }
  return placed;
}

function* pagesOf<T>(items: T[]): Generator<T[]> {
  for (let at = 0; at < items.length; at += PAGE) yield items.slice(at, at + PAGE);
}
