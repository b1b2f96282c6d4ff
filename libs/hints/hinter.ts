import type { ClickHouseClient } from '@clickhouse/client';
import { COHORT_EPISODES, type Cohort } from '../batches/cohort.js';
import { loadTokenizer, type Tokenizer } from '../model/tokenizer.js';
import { Turnstile } from '../processes/turnstile.js';
import { select } from '../warehouse/select.js';
import { keyOf, withCourses, type Episode } from './courses.js';
import { Critic } from './critic.js';
import { evidenceOf } from './evidence.js';
import { placerFor, type Placer } from './placing.js';
import { hintsByRule } from './rules.js';
import type { HintSettings } from './settings.js';
import { byInference, record, type HintedBatch, type Placed, type Targeted } from './stored.js';

/** Their ids travel in a URL. */
const PAGE = 128;

/** A conversation with none of these signals gets no hint from a rule. */
const CANDIDATES = `
  SELECT conversation_id FROM raw_observations
  WHERE conversation_id IN (SELECT conversation_id FROM (${COHORT_EPISODES})) AND (
    outcome = 'invalid' OR type = 'feedback' OR type = 'follow_up' AND value >= {min_dissatisfied:Float64}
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

  constructor(
    private readonly settings: HintSettings,
    private readonly modelDir: string,
    private readonly warn: (message: string) => void,
  ) {}

  /** Records the hints of a cohort whose mean reward is `baseline`, for `writeBatch` to take in. */
  async prepare(
    client: ClickHouseClient,
    cohort: Cohort,
    batch_id: string,
    baseline: number,
    signal: AbortSignal,
  ): Promise<HintedBatch> {
    const { settings } = this;
    const tokenizer = (this.tokenizer ??= await loadTokenizer(this.modelDir));
    const place = placerFor(tokenizer);
    const critic = settings.critic && new Critic(settings.critic, this.warn);
    const requests = new Turnstile(settings.critic?.concurrency ?? 1);
    const episodes = await select<Episode & { is_criticised: boolean }>(client, EPISODES, {
      ...cohort,
      baseline,
      min_dissatisfied: settings.min_dissatisfied,
      criticised: settings.critic?.max_episodes ?? 0,
    });

    for (const page of pagesOf(episodes)) {
      signal.throwIfAborted();
      const found = (await withCourses(client, page)).map(async (episode) => {
        const hints = hintsByRule(episode, settings);
        if (!critic || !episode.is_criticised) return byInference(episode, hints);
        const review = await requests.run(async () => {
          signal.throwIfAborted();
          return critic.review(
            await evidenceOf(client, tokenizer, episode),
            episode.inference_ids,
            signal,
          );
        });
        return byInference(episode, [...hints, ...review]);
      });
      const placed: Placed[] = [];
      for (const targets of pagesOf((await Promise.all(found)).flat()))
        placed.push(...(await placeAll(client, targets, place)));
      await record(client, { ...cohort, batch_id }, placed);
    }
    return { batch_id, every_inference: settings.every_inference };
  }
}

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
