import { readAdapter } from '../../model/adapter.js';
import type { Compute } from '../../model/graph/compute.js';
import { openModel } from '../../model/model.js';
import { sum } from '../../stats/sum.js';
import { rowSchema, toExample } from '../../training/batch.js';
import { policyLoss } from '../../training/loss.js';
import { logprobsOf } from '../../training/measure.js';
import { Policy } from '../../training/policy.js';
import type { TrainingSettings } from '../../training/settings.js';
import type { Weighted } from './estimators.js';
import type { HeldOutRow } from './held-out.js';

/** A weight's square must stay finite. One this large leaves an effective sample of 1 in any case. */
const MAX_LOG_WEIGHT = 300;

export interface WeighingJob {
  modelDir: string;
  adapterDir: string;
  rows: HeldOutRow[];
  settings: TrainingSettings;
  compute?: Compute;
}

/**
 * Each conversation's episodes, weighted by the candidate's probability of all that was generated
 * in them, at the served temperature, over the served probability. Blocks while it computes.
 */
export async function weigh(job: WeighingJob): Promise<Weighted[][]> {
  const { settings, compute } = job;
  const model = await openModel(job.modelDir);
  const adapter = await readAdapter(job.adapterDir, model.config);
  const keyOf = (row: HeldOutRow): string => JSON.stringify([row.conversation_id, row.episode_id]);
  // A weight needs every inference of its episode.
  const schema = rowSchema(model.config);
  const unfit = new Set(job.rows.filter((row) => !schema.safeParse(row).success).map(keyOf));
  const rows = job.rows.filter((row) => !unfit.has(keyOf(row)));

  const examples = rows.map(toExample);
  const policy = new Policy(model, policyLoss(settings), { compute });
  const logprobs = await logprobsOf(policy, adapter, examples, settings);

  const conversations = new Map<string, Map<string, { reward: number; logWeight: number }>>();
  for (const [at, { conversation_id, episode_id, reward }] of rows.entries()) {
    if (!conversations.has(conversation_id)) conversations.set(conversation_id, new Map());
    const episodes = conversations.get(conversation_id)!;
    const before = episodes.get(episode_id)?.logWeight ?? 0;
    const logWeight = before + sum(logprobs[at]!) - sum(examples[at]!.servedLogprobs);
    episodes.set(episode_id, { reward, logWeight });
  }
  return [...conversations.values()].map((episodes) =>
    [...episodes.values()].map(({ reward, logWeight }) => ({
      reward,
      weight: Math.exp(Math.min(logWeight, MAX_LOG_WEIGHT)),
    })),
  );
}
