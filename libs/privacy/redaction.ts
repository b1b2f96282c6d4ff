import type { PackedEvent, PackedInference } from '../records/packed-tokens.js';
import { BLANKS, withSurvival } from './content.js';
import { SECRET_MARK } from './reasons.js';
import { masked, type Secret, type SecretFinder } from './secrets.js';

const TEXTS = new Map(
  Object.entries(BLANKS).map(([type, blanks]) => [
    type,
    [...Object.keys(blanks!), ...(type === 'feedback' ? ['name'] : [])],
  ]),
);

/** The event with its secrets masked, and marked for them. One that holds none is given back. */
export function redacted(event: PackedEvent, finder: SecretFinder): PackedEvent {
  const kinds = new Set<string>();
  const hide = (text: string, secrets = finder.find(text)): string => {
    for (const { kind } of secrets) kinds.add(kind);
    return secrets.length > 0 ? masked(text, secrets) : text;
  };
  const seam = event.type === 'inference' ? acrossSeam(event, finder) : {};
  const texts: Record<string, string> = {};
  for (const field of TEXTS.get(event.type) ?? []) {
    const text: unknown = Reflect.get(event, field);
    if (typeof text !== 'string') continue;
    texts[field] = hide(text, [...finder.find(text), ...(seam[field] ?? [])]);
  }
  // An attribute's name may be what gives its value away.
  const attributes = Object.entries(event.attributes).map(([name, value]) => {
    if (name === SECRET_MARK) return [name, hide(value)];
    const pair = Buffer.from(hide(`${name}=${value}`));
    const cut = Buffer.byteLength(name);
    return [pair.toString('utf8', 0, cut), pair.toString('utf8', cut + 1)];
  });
  const sampling = event.type === 'inference' && event.sampling;
  const stop = sampling ? sampling.stop.map((text) => hide(text)) : [];
  if (kinds.size === 0) return event;
  return {
    // Masks would make two passwords the same, and so an edit of one none at all.
    ...withSurvival(event),
    ...texts,
    ...(sampling && { sampling: { ...sampling, stop } }),
    attributes: { ...(Object.fromEntries(attributes) as object), [SECRET_MARK]: [...kinds].join() },
  };
}

/** A completion may finish the key that its prompt began, or give the password that it named. */
function acrossSeam(
  inference: PackedInference,
  finder: SecretFinder,
): Partial<Record<string, Secret[]>> {
  const field = inference.prompt_text === null ? 'prompt_suffix_text' : 'prompt_text';
  const [prompt, completion] = [inference[field], inference.completion_text];
  if (!prompt || !completion) return {};
  const found = finder.findAcross(prompt, completion);
  return {
    [field]: found
      .filter(({ start }) => start < 0)
      .map(({ kind, start }) => ({ kind, start: prompt.length + start, end: prompt.length })),
    completion_text: found,
  };
}

/** Tokens spell their text, and a checksum would confirm a guess at it. */
export function withoutTokens(inference: PackedInference): PackedInference {
  return {
    ...inference,
    ...{ prompt_tokens: [], prompt_suffix_tokens: [], completion_tokens: [], logprobs: [] },
    ...{ checksum: null, parent_checksum: null, untrainable: 'secret' },
    prefix_length: inference.parent_id === null ? null : 0,
    attributes: { [SECRET_MARK]: 'elsewhere', ...inference.attributes },
  };
}

export function hasTokens(inference: PackedInference): boolean {
  const { prompt_tokens, prompt_suffix_tokens, completion_tokens } = inference;
  return prompt_tokens.length + prompt_suffix_tokens.length + completion_tokens.length > 0;
}

/** Whether its prompt's tokens came without the text that could clear them. */
export function isUnreadable(inference: PackedInference): boolean {
  const { prompt_text, prompt_suffix_text } = inference;
  return hasTokens(inference) && prompt_text === null && prompt_suffix_text === null;
}
