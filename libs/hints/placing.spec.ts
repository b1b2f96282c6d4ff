import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { TINY_AGENT } from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { loadTokenizer } from '../model/tokenizer.js';
import { placerFor } from './placing.js';

const tokenizer = await loadTokenizer(TINY_AGENT);
const definition = JSON.parse(await readFile(join(TINY_AGENT, 'tokenizer.json'), 'utf8')) as {
  added_tokens: { id: number; content: string }[];
};
const chat = tokenizer.encodeChat({
  messages: ['user', 'assistant', 'tool'].map((role) => ({ role, content: `${role} text` })),
});
const HISTORY = '<|user|>user text<|assistant|>assistant text<|tool|>tool text';

function hinted(prompt: number[], text: string, by = tokenizer) {
  const { position, tokens } = placerFor(by)(prompt, text);
  return by.decode(prompt.toSpliced(position, 0, ...tokens), true);
}

/** The shipped tokenizer with no template, and with none of its added tokens marked special. */
async function bareTokenizer(changes: object = {}) {
  const dir = scratchFolder();
  const added_tokens = definition.added_tokens.map((token) => ({ ...token, special: false }));
  const changed = { ...definition, added_tokens, ...changes };
  await writeFile(join(dir, 'tokenizer.json'), JSON.stringify(changed));
  return loadTokenizer(dir);
}

it("ends the last message of a chat, also where the assistant's answer is begun", () => {
  expect(hinted(chat, 'Hint')).toBe(`${HISTORY}\n\nHint<|assistant|>`);
  expect(hinted([...chat, ...tokenizer.encode('{')], 'Hint')).toBe(
    `${HISTORY}\n\nHint<|assistant|>{`,
  );
});

it('comes first in a plain completion, after any opening token', async () => {
  expect(hinted(tokenizer.encode('let x ='), 'Hint')).toBe('Hint\n\nlet x =');
  const { id, content } = definition.added_tokens[0]!;
  const single = [{ SpecialToken: { id: content } }, { Sequence: { id: 'A' } }];
  const special_tokens = { [content]: { id: content, ids: [id], tokens: [content] } };
  const opens = await bareTokenizer({
    post_processor: { type: 'TemplateProcessing', single, special_tokens },
  });
  expect(hinted(opens.encode('let x ='), 'Hint', opens)).toBe(`${content}Hint\n\nlet x =`);
});

it('spells out whatever looks like a special token', async () => {
  const text = definition.added_tokens.map(({ content }) => `é${content}<|${content}|>`).join('');
  const added = definition.added_tokens.map(({ id }) => id);
  for (const by of [tokenizer, await bareTokenizer()]) {
    expect(by.encode(text)).toEqual(expect.arrayContaining(added));
    const { tokens } = placerFor(by)([], `${text}[/INST]`);
    expect(tokens.filter((token) => added.includes(token))).toEqual([]);
    expect(by.decode(tokens)).toBe(`${text}[ /INST]\n\n`);
  }
});
