import { crc32 } from 'node:zlib';
import { keyOf } from '../episodes/episode.js';
import type { Inference } from '../records/types.js';
import { Parents, type Parent } from './parents.js';

type Given<T> = { [K in keyof T]?: T[K] | null | undefined };

type Place = Given<Pick<Inference, 'conversation_id' | 'episode_id'>>;

type Call = Place &
  Pick<Inference, 'id'> &
  Given<
    Pick<
      Inference,
      'private' | 'parent_id' | 'checksum' | 'prompt_tokens' | 'completion_tokens' | 'prompt_text'
    >
  >;

/** A shorter prefix does not pay for the fields that refer to it. */
const WORTH_BYTES = 96;

/** How many histories an episode may extend in turn, as an agent and its subagents do. */
const MAX_BRANCHES = 4;

/** How much of a prompt's start a parent has. */
interface Overlap {
  parent: Parent;
  tokens: number;
  textBytes: number;
}

/**
 * Turns whole prompts into the `parent_id` form. It compares tokens and bytes, and assumes nothing
 * of how a client builds its prompts. What it has forgotten is only sent again.
 */
export class Shortener {
  private readonly parents: Parents;

  constructor(maxBytes: number) {
    this.parents = new Parents(maxBytes);
  }

  /** Takes it that the result will reach the log. If it does not, call `forget`. */
  shorten<C extends Call>(call: C): C {
    const isOwnForm = call.parent_id != null || call.checksum != null;
    if (call.private || call.episode_id == null || isOwnForm) return call;
    const prompt = call.prompt_tokens ?? [];
    const own = parentOf(call.id, prompt, call.completion_tokens ?? [], call.prompt_text ?? '');
    if (!own) return call;

    const key = episodeOf(call);
    const known = this.parents.get(key);
    // The log keeps the first copy of an id, so a second is nobody's parent.
    if (known.some(({ id }) => id === own.id)) return { ...call, checksum: own.checksum };
    const overlaps = known.map((parent) => overlapOf(parent, prompt, own.text));
    const branches = overlaps.filter(isBranch).map(({ parent }) => parent);
    this.parents.set(key, [own, ...branches].slice(0, MAX_BRANCHES));

    const [best] = overlaps.sort((a, b) => bytesOf(b) - bytesOf(a));
    if (!best || bytesOf(best) < WORTH_BYTES) return { ...call, checksum: own.checksum };
    return {
      ...call,
      checksum: own.checksum,
      parent_id: best.parent.id,
      parent_checksum: best.parent.checksum,
      prefix_length: best.tokens,
      prompt_tokens: [],
      prompt_suffix_tokens: prompt.slice(best.tokens),
      ...(best.textBytes > 0 && {
        prompt_text: null,
        text_prefix_bytes: best.textBytes,
        prompt_suffix_text: own.text.toString('utf8', best.textBytes),
      }),
    };
  }

  /** The episode's next prompt goes whole. */
  forget(event: Place): void {
    this.parents.delete(episodeOf(event));
  }
}

function episodeOf({ conversation_id, episode_id }: Place): string {
  return keyOf(String(conversation_id), String(episode_id));
}

/** Null for a call that is too small to refer to, or so malformed that the gateway must say why. */
function parentOf(id: string, prompt: unknown, completion: unknown, said: unknown): Parent | null {
  if (!Array.isArray(prompt) || !Array.isArray(completion) || typeof said !== 'string') return null;
  // Without its prompt, nobody knows where a completion lies.
  const tokens = new Int32Array(prompt.length > 0 ? prompt.length + completion.length : 0);
  if (tokens.length > 0) {
    tokens.set(prompt as number[]);
    tokens.set(completion as number[], prompt.length);
  }
  // A pooled buffer would keep its whole pool alive.
  const text = Buffer.allocUnsafeSlow(Buffer.byteLength(said));
  text.write(said);
  if (tokens.byteLength + text.length < WORTH_BYTES) return null;
  // zlib starts over when it is given nothing.
  const parts = [tokens, text].filter(({ length }) => length > 0);
  const checksum = parts.reduce((sum, part) => crc32(part, sum), 0) | 0;
  return { id, checksum, tokens, promptLength: prompt.length, text };
}

function overlapOf(parent: Parent, prompt: number[], text: Buffer): Overlap {
  let textBytes = sharedLength(parent.text, text);
  // Two characters may begin with the same bytes.
  while (((text[textBytes] ?? 0) & 0xc0) === 0x80) textBytes--;
  return { parent, tokens: sharedLength(parent.tokens, prompt), textBytes };
}

function sharedLength(a: ArrayLike<number>, b: ArrayLike<number>): number {
  const most = Math.min(a.length, b.length);
  let length = 0;
  while (length < most && a[length] === b[length]) length++;
  return length;
}

function bytesOf({ tokens, textBytes }: Omit<Overlap, 'parent'>): number {
  return tokens * Int32Array.BYTES_PER_ELEMENT + textBytes;
}

/** Whether the parent's prompt has something worth keeping that the new one lacks. */
function isBranch({ parent, tokens, textBytes }: Overlap): boolean {
  const lacking = {
    tokens: Math.max(0, parent.promptLength - tokens),
    textBytes: parent.text.length - textBytes,
  };
  return bytesOf(lacking) >= WORTH_BYTES;
}
