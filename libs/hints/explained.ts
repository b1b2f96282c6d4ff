import type { ClickHouseClient } from '@clickhouse/client';
import { select } from '../warehouse/select.js';
import { withCourses, type Episode } from './courses.js';
import { hintsByRule } from './rules.js';
import type { HintSettings } from './settings.js';
import { byInference, type InferenceHint } from './stored.js';

/** Those that went into the episode's batch. */
export function recordedHints(
  client: ClickHouseClient,
  episode: Omit<Episode, 'inference_ids'> & { policy: string; batch_id: string },
): Promise<InferenceHint[]> {
  return select<InferenceHint>(
    client,
    `SELECT inference_id, text, sources, signal_ids FROM hints
     WHERE policy = {policy:String} AND batch_id = {batch_id:String}
       AND conversation_id = {conversation_id:String} AND episode_id = {episode_id:String}
     ORDER BY inference_id`,
    episode,
  );
}

/** Those that the rules would give it if its batch were sealed now. */
export async function expectedHints(
  client: ClickHouseClient,
  episode: Episode,
  settings: HintSettings,
): Promise<InferenceHint[]> {
  const [course] = await withCourses(client, [episode]);
  const hints = byInference(episode, hintsByRule(course!, settings));
  return hints.map(({ conversation_id, episode_id, ...hint }) => hint);
}
