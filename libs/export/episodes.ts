import { isTranscript } from '../importers/turns/turn.js';
import { readExchange, type Exchange, type Fault } from './exchange.js';
import { pages, type Reading } from './pages.js';
import { readTexts, TEXT_SIZE, type InferenceTexts } from './texts.js';
import type { Key } from './selection.js';

/** One inference, with its episode's reward and its own step reward together. */
export interface Example extends Exchange, Key {
  reward: number;
}

export interface TextEpisode {
  /** Episodes compare only if these are the same. */
  peers: [policy: string, rewardVersion: string, groupId: string | null];
  /** For each inference, in order. */
  examples: (Example | Fault)[];
}

/** The selection's episodes that are not left out, with their texts. */
export async function* textEpisodes(reading: Reading): AsyncGenerator<TextEpisode> {
  for await (const page of pages(reading, TEXT_SIZE)) {
    const rows = await readTexts(reading.client, reading.selection, page);
    let start = 0;
    for (const [index, { conversation_id, episode_id }] of rows.entries()) {
      const next = rows[index + 1];
      if (next?.conversation_id === conversation_id && next.episode_id === episode_id) continue;
      yield episodeOf(rows.slice(start, index + 1));
      start = index + 1;
    }
  }
}

function episodeOf(rows: InferenceTexts[]): TextEpisode {
  const { conversation_id, episode_id, policy, reward_version, group_id, importer } = rows[0]!;
  const examples = (isTranscript(importer) ? [asOneTurn(rows)] : rows).map((row) => {
    const exchange = readExchange(row);
    if (typeof exchange === 'string') return exchange;
    return { ...exchange, conversation_id, episode_id, reward: row.reward };
  });
  return { peers: [policy, reward_version, group_id], examples };
}

/** A transcript holds no whole prompts, but the user's message and all that the assistant said to it. */
function asOneTurn(rows: InferenceTexts[]): InferenceTexts {
  const first = rows[0]!;
  const content = first.prompt_text;
  const said = rows.map(({ completion_text }) => completion_text).filter(Boolean);
  return {
    ...first,
    prompt_text: content && JSON.stringify([{ role: 'user', content }]),
    completion_text: said.join('\n\n') || null,
    finish_reason: null,
    calls: [],
  };
}
