import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Template } from '@huggingface/jinja';
import { z } from 'zod';
import { describeError, InputError } from '../errors/errors.js';
import { createCodec, type Codec } from './codec.js';
import { optional, readJson } from './files.js';
import { findFile, TEMPLATE_FILE, TOKENIZER_CONFIG_FILE, TOKENIZER_FILE } from './layout.js';

/** Its other fields, such as `tool_calls`, reach the template too. */
export interface ChatMessage {
  readonly role: string;
  readonly content: string;
}

export interface Chat {
  readonly messages: readonly ChatMessage[];
  /** In OpenAI's form. */
  readonly tools?: readonly object[];
}

export interface Tokenizer {
  /** With whatever special tokens the tokenizer puts around a text. */
  encode(text: string): number[];
  /** For untrusted text: whatever looks like a special token is spelt out in ordinary ones. */
  encodePlain(text: string): number[];
  /** A conversation in the model's chat template, up to where the assistant speaks. */
  encodeChat(chat: Chat): number[];
  decode(tokens: readonly number[], withSpecialTokens?: boolean): string;
  /** One token's text, special or not. */
  spell(token: number): string;
}

const specialToken = z
  .union([z.string(), z.object({ content: z.string() }).transform(({ content }) => content)])
  .nullish();
const namedTemplates = z.array(z.object({ name: z.string(), template: z.string() }));
const configSchema = z.looseObject({
  bos_token: specialToken,
  eos_token: specialToken,
  unk_token: specialToken,
  pad_token: specialToken,
  chat_template: z.union([z.string(), namedTemplates]).nullish(),
});

const addedTokens = z.looseObject({
  added_tokens: z.array(z.looseObject({ id: z.int() })).nullish(),
});

/** Older Mistral models mark their turns with ordinary tokens. */
const TURN_MARK = /\[(?=\/?INST\])/g;

export async function loadTokenizer(dir: string): Promise<Tokenizer> {
  const path = await findFile(dir, TOKENIZER_FILE);
  const definition = await readJson(path, addedTokens);
  const config = await optional(readJson(join(dir, TOKENIZER_CONFIG_FILE), configSchema));
  const chatTemplate =
    (await optional(readFile(join(dir, TEMPLATE_FILE), 'utf8'))) ?? config?.chat_template;

  let codec: Codec;
  try {
    codec = createCodec(definition, config);
  } catch (error) {
    throw new InputError(`${path} is not a usable tokenizer: ${describeError(error)}`);
  }

  const decode = (tokens: readonly number[], skip_special_tokens: boolean): string => {
    // A model's vocabulary is often padded beyond its tokenizer's.
    const known = tokens.filter((token) => codec.id_to_token(token) !== undefined);
    return known.length === 0 ? '' : codec.decode(known, { skip_special_tokens });
  };

  const templates = new Map<string, Template>();
  const render = (source: string, { messages, tools }: Chat): string => {
    try {
      // Python's Jinja reads any line end as \n, and Git on Windows changes them.
      const template = templates.get(source) ?? new Template(source.replace(/\r\n?/g, '\n'));
      templates.set(source, template);
      return template.render({
        messages,
        tools: tools ?? null,
        add_generation_prompt: true,
        bos_token: config?.bos_token ?? '',
        eos_token: config?.eos_token ?? '',
        unk_token: config?.unk_token ?? '',
        pad_token: config?.pad_token ?? '',
      });
    } catch (error) {
      throw new InputError(`the model's chat template failed: ${describeError(error)}`);
    }
  };

  const bare = (text: string): number[] => codec.encode(text, { add_special_tokens: false }).ids;
  // Not only those that are marked special: Qwen's `<tool_call>` is not.
  const added = new Set(definition.added_tokens?.map(({ id }) => id));
  const spellOut = (token: number): number[] =>
    Array.from(codec.id_to_token(token) ?? '')
      .flatMap(bare)
      .filter((part) => !added.has(part));

  return {
    encode: (text) => codec.encode(text, { add_special_tokens: true }).ids,
    encodePlain: (text) =>
      bare(text.replace(TURN_MARK, '[ ')).flatMap((token) =>
        added.has(token) ? spellOut(token) : token,
      ),
    // The template writes its own special tokens.
    encodeChat: (chat) => bare(render(templateFor(chat, chatTemplate), chat)),
    decode: (tokens, withSpecialTokens = false) => decode(tokens, !withSpecialTokens),
    spell: (token) => decode([token], false),
  };
}

/** The special tokens that `encode` puts first, such as Llama's BOS. */
export function openingOf(tokenizer: Pick<Tokenizer, 'encode'>): number[] {
  const word = tokenizer.encode('a');
  return tokenizer.encode('').filter((token, at) => token === word[at]);
}

/** Of several templates, `tool_use` is for a chat with tools, as in Transformers. */
function templateFor(
  { tools }: Chat,
  given: z.output<typeof configSchema>['chat_template'],
): string {
  const named = (wanted: string): string | undefined =>
    typeof given === 'string' ? given : given?.find(({ name }) => name === wanted)?.template;
  const source = (tools && named('tool_use')) ?? named('default');
  if (!source) {
    throw new InputError('this model has no chat template; send a prompt to /v1/completions');
  }
  if (tools && !/\btools\b/.test(source)) {
    throw new InputError(
      "tools: this model's chat template has no place for them, so the model would never see " +
        'them; leave them out, or serve a model whose template reads `tools`',
    );
  }
  return source;
}
