import type { ClickHouseClient } from '@clickhouse/client';
import { clip } from '../importers/clip.js';
import { asEvidence } from '../judge/prompt.js';
import type { Tokenizer } from '../model/tokenizer.js';
import { select } from '../warehouse/select.js';
import type { Episode } from './courses.js';
import type { Course } from './rules.js';

/** Of an episode's text, in characters. Its steps share them, and its signals take half as many. */
const BUDGET = 24_000;
const SHORTEST_PART = 80;
const CONTEXT_TOKENS = 1024;

const STEPS = `
  SELECT id, length(prompt_tokens) AS prompt_length, completion_tokens,
    arraySlice(prompt_tokens, -least(${CONTEXT_TOKENS}, toInt64(prompt_length))) AS prompt_end
  FROM inferences WHERE conversation_id = {conversation_id:String} AND episode_id = {episode_id:String}`;

interface Step {
  id: string;
  prompt_length: number;
  prompt_end: number[];
  completion_tokens: number[];
}

/** An episode as the critic is shown it. It is read from the tokens, since text is optional. */
export async function evidenceOf(
  client: ClickHouseClient,
  tokenizer: Tokenizer,
  episode: Episode & Course,
): Promise<string> {
  const { conversation_id, episode_id, inference_ids, events } = episode;
  const served = await select<Step>(client, STEPS, { conversation_id, episode_id });
  const share = (parts: number): number => Math.max(SHORTEST_PART, Math.floor(BUDGET / 2 / parts));
  const room = share(inference_ids.length);
  let shown = 0;
  const steps = inference_ids.flatMap((id, index) => {
    const step = served.find((each) => each.id === id);
    if (!step) return [];
    // A prompt that did not grow is no continuation of the last, so all of it is new.
    const fresh = step.prompt_end.slice(Math.min(0, shown - step.prompt_length));
    shown = step.prompt_length + step.completion_tokens.length;
    return {
      step: index + 1,
      context: clip(tokenizer.decode(fresh, true), room),
      answer: clip(tokenizer.decode(step.completion_tokens, true), room),
    };
  });
  const heard = events.filter((event) => event.type !== 'inference' && !event.private);
  const signals = heard.map(({ type, name, outcome, value, text }) => ({
    type,
    name: name && clip(name, SHORTEST_PART),
    outcome: outcome ?? value,
    text: clip(text, share(heard.length)),
  }));
  return asEvidence({ steps, signals });
}
