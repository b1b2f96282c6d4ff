import type { Inference } from '../libs/records/types.js';

export type Whole = Pick<Inference, 'prompt_tokens' | 'prompt_text'>;

/** Tokens and bytes that may be unknown, because a prefix reaches past what its parent has. */
interface Known {
  tokens: (number | undefined)[];
  text: (number | undefined)[];
}

/** Restores an inference's prompt by the definition, one parent at a time. `log` is in order. */
export function restore(log: Inference[], inference: Inference): Whole & { isWhole: boolean } {
  const known = knownOf(log, inference, []);
  const isWhole = known !== null && !known.tokens.includes(undefined);
  const text = known && !known.text.includes(undefined) && Buffer.from(known.text as number[]);
  const isText = text && !inference.private && Buffer.from(text.toString()).equals(text);
  const restored = isText ? text.toString() : null;
  return {
    isWhole,
    prompt_tokens: isWhole ? (known.tokens as number[]) : [],
    prompt_text: inference.text_prefix_bytes === null ? inference.prompt_text : restored,
  };
}

function knownOf(log: Inference[], own: Inference, below: Inference[]): Known | null {
  const text = [...Buffer.from(own.prompt_text ?? own.prompt_suffix_text ?? '')];
  if (own.parent_id === null) return { tokens: own.prompt_tokens, text };
  const parent = log.find(
    ({ conversation_id, id }) => conversation_id === own.conversation_id && id === own.parent_id,
  );
  if (!parent || below.includes(parent)) return null;
  if ((parent.episode_id ?? parent.id) !== (own.episode_id ?? own.id)) return null;
  if (own.parent_checksum !== null && own.parent_checksum !== parent.checksum) return null;
  const above = knownOf(log, parent, [...below, own]);
  if (!above) return null;
  if (own.private) return { tokens: [], text: [] };
  const tokens = above.tokens.length > 0 ? [...above.tokens, ...parent.completion_tokens] : [];
  const first = <T>(items: T[], length: number | null) =>
    Array.from({ length: length ?? 0 }, (_, at) => items[at]);
  return {
    tokens: [...first(tokens, own.prefix_length), ...own.prompt_suffix_tokens],
    text: [...first(above.text, own.text_prefix_bytes), ...text],
  };
}
