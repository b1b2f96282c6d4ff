// Hugging Face's tokenizer for JavaScript, mended where it departs from the one that Python uses.
import { Tokenizer } from '@huggingface/tokenizers';
import { isObject } from '../events/conform.js';

/** The package's own declarations do not resolve under Node's rules for ES modules. */
export const Codec = Tokenizer as new (
  tokenizer: object,
  config: object,
) => {
  encode(text: string, options: { add_special_tokens: boolean }): { ids: number[] };
  decode(ids: number[], options: { skip_special_tokens: boolean }): string;
  id_to_token(id: number): string | undefined;
  decoder: { decoders?: { text_decoder?: object }[] } | null;
};

export type Codec = InstanceType<typeof Codec>;

const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

export function createCodec(definition: Record<string, unknown>, config: object = {}): Codec {
  const codec = new Codec(
    { ...definition, pre_tokenizer: withExplicitSplit(definition.pre_tokenizer) },
    // The clean-up drops spaces before punctuation, which changes code.
    { ...config, clean_up_tokenization_spaces: false },
  );
  // Its decoder of single bytes would drop a byte order mark.
  for (const step of codec.decoder?.decoders ?? []) {
    step.text_decoder &&= new TextDecoder('utf-8', { ignoreBOM: true });
  }
  return codec;
}

/**
 * The package's built-in split has JavaScript's `\s`, which takes in U+FEFF and leaves out U+0085.
 * A pattern that is spelt out, it translates faithfully.
 */
function withExplicitSplit(step: unknown): unknown {
  if (!isObject(step)) return step;
  if (Array.isArray(step.pretokenizers)) {
    return { ...step, pretokenizers: step.pretokenizers.map(withExplicitSplit) };
  }
  if (step.type !== 'ByteLevel' || step.use_regex === false || step.add_prefix_space) return step;
  const split = { type: 'Split', pattern: { Regex: GPT2_WORDS }, behavior: 'Isolated' };
  return { type: 'Sequence', pretokenizers: [split, { ...step, use_regex: false }] };
}
