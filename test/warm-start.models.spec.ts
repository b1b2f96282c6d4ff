import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import { readCorpus } from '../load-tests/tab/corpus.js';
import { silentShare } from '../load-tests/tab/held-out.js';
import { onpolicy } from './cli.js';
import { demo } from './demo.js';
import { onRequest } from './long.js';
import { TINY_CODE } from './model-fixtures.js';
import { scratchFolder } from './scratch.js';

const TEXT = packagePath('node_modules', 'fastify', 'lib', 'reply.js');

/** The shipped model, with an end token that it has hardly ever seen. */
const talkative = scratchFolder();
cpSync(TINY_CODE, talkative, { recursive: true });
const { vocab } = JSON.parse(readFileSync(join(talkative, 'tokenizer.json'), 'utf8')).model;
for (const name of ['config.json', 'generation_config.json']) {
  const path = join(talkative, name);
  const json = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(path, JSON.stringify({ ...json, eos_token_id: vocab['~'] }));
}

describe('a warm start', () => {
  it('gives a model the choice of silence', async () => {
    const out = join(scratchFolder(), 'warm');
    const result = await onpolicy('warm-start', TEXT, '--model', talkative, '--out', out);
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining(`--model ${out}`) });

    const trial = { requests: 256, seed: 1, signal: new AbortController().signal };
    expect(await silentShare(talkative, readCorpus(), trial)).toBeLessThan(0.02);
    expect(await silentShare(out, readCorpus(), trial)).toBeGreaterThan(0.1);
  });

  onRequest('comes first in a demo of such a model, and is measured on its own', async () => {
    const { heldOut } = await demo('--model', talkative, '--cycles', '1', '--episodes', '128');
    expect(heldOut.map(({ held_out }) => held_out).slice(0, 3)).toEqual([
      'base',
      'warm start',
      'tab-0001',
    ]);
    // Only the warm start can end an answer early.
    expect(heldOut[1]!.tokens).toBeLessThan(heldOut[0]!.tokens - 0.2);
  });

  it.each([
    ['a missing file', join(talkative, 'absent.js'), 'cannot be read'],
    ['a binary file', join(talkative, 'model.safetensors'), 'is not a text file'],
    ['too little text', '/dev/null', 'the text has'],
  ])('refuses %s', async (_, file, message) => {
    const out = join(scratchFolder(), 'warm');
    const result = await onpolicy('warm-start', file, '--model', talkative, '--out', out);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(existsSync(out)).toBe(false);
  });

  it.each([
    ['exists already', talkative],
    ['cannot be written', join(talkative, 'config.json', 'warm')],
  ])('refuses an --out that %s, before it trains', async (message, out) => {
    const result = await onpolicy('warm-start', TEXT, '--model', talkative, '--out', out);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toContain('Training');
  });
});
