import { execFile } from 'node:child_process';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { pino } from 'pino';
import { torchPython } from '../infra/torch.js';
import { initialAdapter, readAdapter, writeAdapter, type Adapter } from '../libs/model/adapter.js';
import { llamaFeeds } from '../libs/model/feeds.js';
import { gradients } from '../libs/model/graph/gradients.js';
import { apply, input, mul } from '../libs/model/graph/nodes.js';
import { compile } from '../libs/model/graph/runtime.js';
import { obtainModel } from '../libs/model/hub.js';
import { identifyModel } from '../libs/model/identity.js';
import { llama } from '../libs/model/llama.js';
import { openModel, type Model } from '../libs/model/model.js';
import { readSafetensors } from '../libs/model/safetensors.js';
import { zeros, type Tensor } from '../libs/model/tensor.js';
import { loadTokenizer } from '../libs/model/tokenizer.js';
import { packagePath } from '../libs/package/paths.js';
import { startSampler } from '../services/sampler/sampler.js';
import { largestGap, randomAdapter } from './model-fixtures.js';
import { CHATS, RANDOM_MODELS, SCORED, TEXTS } from './reference-cases.js';
import { scratchFolder } from './scratch.js';

const ID = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const TOLERANCE = 1e-3;
process.env.HF_HUB_CACHE = packagePath('.cache', 'huggingface');

interface Reference {
  revision: string;
  token_ids: number[][];
  decoded: string[];
  chats: number[][];
  sequences: number[][];
  base: number[][];
  adapted: number[][];
}

interface Served {
  model: string;
  /** The prompt, then the answer. */
  tokens: number[];
  logprobs: number[];
}

const out = scratchFolder();
const gaps: Record<string, number> = {};
let real: Model;
let served: Served[];
let reference: { models: Record<string, Reference>; served: number[][] };

beforeAll(async () => {
  real = await openModel(await obtainModel(ID));
  const adapters = { one: scratchFolder(), two: scratchFolder() };
  for (const [name, dir] of Object.entries(adapters)) {
    await writeAdapter(dir, randomAdapter(real, name, 0.04), real);
  }
  served = await serve(adapters);

  const cases = { texts: TEXTS, chats: CHATS, scored: SCORED, random_models: RANDOM_MODELS };
  const job = { id: ID, folder: real.dir, adapters, served, ...cases };
  await writeFile(join(out, 'job.json'), JSON.stringify(job));
  // Offline, so that transformers has nothing but what obtainModel put in the cache.
  await promisify(execFile)(await torchPython(), [packagePath('test/python/reference.py'), out], {
    env: { ...process.env, HF_HUB_OFFLINE: '1' },
  });
  reference = JSON.parse(await readFile(join(out, 'reference.json'), 'utf8'));
});

// For the table in docs/models.md.
afterAll(() => {
  for (const [name, gap] of Object.entries(gaps)) {
    process.stderr.write(`${gap.toExponential(1)}  ${name}\n`);
  }
});

/** Asks the base model and each adapter at once, twice each, with prompts of unlike lengths. */
async function serve(adapters: Record<string, string>): Promise<Served[]> {
  const logger = pino({ level: 'silent' });
  const sampler = await startSampler({ modelDir: real.dir, port: 0, logger });
  const post = (route: string, body: object) =>
    fetch(`${sampler.url}/v1/${route}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  const tokenizer = await loadTokenizer(real.dir);
  const prompts = [tokenizer.encode('def fibonacci(n):\n'), tokenizer.encodeChat(CHATS[0]!)];
  try {
    for (const [lora_name, lora_path] of Object.entries(adapters)) {
      await post('load_lora_adapter', { lora_name, lora_path });
    }
    const answers = [ID, ...Object.keys(adapters)].flatMap((model, seed) =>
      prompts.map(async (prompt) => {
        const settings = { max_tokens: 10 + seed, seed, logprobs: 0, return_token_ids: true };
        const response = await post('completions', { model, prompt, ...settings });
        const [{ token_ids, logprobs }] = JSON.parse(await response.text()).choices;
        return { model, tokens: [...prompt, ...token_ids], logprobs: logprobs.token_logprobs };
      }),
    );
    return await Promise.all(answers);
  } finally {
    await sampler.stop();
  }
}

/** Under each adapter, the logprob of every token after the first and the gradients of their sum. */
async function differentiate(
  { config, weights }: Model,
  sequences: number[][],
  adapters: Adapter[],
) {
  const { logits, matrices } = llama(config);
  const all = apply('LogSoftmax', [logits]);
  const graph = { all, ...prefixed(gradients(mul(all, input('chosen')), matrices)) };
  const spans = sequences.map((tokens) => ({ tokens, start: 0, picks: [...tokens.keys()] }));
  const program = await compile(graph, weights);
  const results = [];
  for (const adapter of adapters) {
    const { feeds, picksPerRow } = llamaFeeds(spans, adapter);
    const places = sequences.flatMap((tokens, row) =>
      tokens.slice(1).map((next, at) => (row * picksPerRow + at) * config.vocabularySize + next),
    );
    const chosen = zeros([sequences.length * picksPerRow, config.vocabularySize]);
    for (const place of places) chosen.data[place] = 1;
    const outputs = await program.run({ ...feeds, chosen });
    const logprobs = places.map((place) => outputs.all!.data[place]!);
    results.push({ logprobs, gradientOf: (name: string) => outputs[`d ${name}`]! });
  }
  await program.release();
  return results;
}

/** An output may not have the name of an input. */
function prefixed<T>(record: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [`d ${name}`, value]));
}

/** ‖actual − expected‖ / ‖expected‖ */
function relativeGap(actual: Tensor, { data }: Tensor): number {
  const norm = (values: Float32Array) => Math.sqrt(values.reduce((sum, x) => sum + x * x, 0));
  return norm(data.map((value, at) => value - actual.data[at]!)) / norm(data);
}

function expectClose(name: string, gap: number): void {
  gaps[name] = gap;
  expect(gap).toBeLessThan(TOLERANCE);
}

describe.each([ID, ...Object.keys(RANDOM_MODELS)])('%s', (name) => {
  const folder = () => (name === ID ? real.dir : join(out, name, 'model'));

  it('has the revision that Python works out', async () => {
    expect((await identifyModel(folder())).revision).toBe(reference.models[name]!.revision);
    const files = (await readdir(folder())).filter((file) => file.endsWith('.safetensors'));
    expect(files.length > 1).toBe(name.startsWith('sharded'));
  });

  it("gives transformers' token ids, and its text for them", async () => {
    const { token_ids, decoded } = reference.models[name]!;
    const tokenizer = await loadTokenizer(folder());
    const spelt = (ids: number[]) => ids.map((id) => `${id} ${tokenizer.spell(id)}`);
    expect(TEXTS.map((text) => spelt(tokenizer.encode(text)))).toEqual(token_ids.map(spelt));
    expect(token_ids.map((ids) => tokenizer.decode(ids))).toEqual(decoded);
  });

  it("gives transformers' token ids for chats", async () => {
    const tokenizer = await loadTokenizer(folder());
    // The real model's template has no place for tools.
    const chats = (name === ID ? CHATS.slice(0, -1) : CHATS).map((c) => tokenizer.encodeChat(c));
    const text = (ids: number[]) => tokenizer.decode(ids, true);
    expect(chats.map(text)).toEqual(reference.models[name]!.chats.map(text));
    expect(chats).toEqual(reference.models[name]!.chats);
  });

  it("gives transformers' logprobs, and PEFT's logprobs and gradients on its adapter", async () => {
    const expected = reference.models[name]!;
    const model = await openModel(folder());
    const [base, adapted] = await differentiate(model, expected.sequences, [
      initialAdapter(model.config, { rank: 1, alpha: 1, seed: 0 }),
      await readAdapter(join(out, name, 'adapter'), model.config),
    ]);
    expectClose(`${name}: logprobs`, largestGap(base!.logprobs, expected.base.flat()));
    expectClose(`${name}: adapted`, largestGap(adapted!.logprobs, expected.adapted.flat()));
    expect(largestGap(base!.logprobs, adapted!.logprobs)).toBeGreaterThan(10 * TOLERANCE);

    const theirs = await readSafetensors(join(out, name, 'adapter', 'gradients.safetensors'));
    const each = Object.entries(theirs).map(([matrix, gradient]) =>
      relativeGap(adapted!.gradientOf(matrix), gradient),
    );
    expect(each).toHaveLength(14 * model.config.layers);
    expectClose(`${name}: gradients`, Math.max(...each));
  });
});

it('serves two adapters and the base model at once, with the logprobs that PEFT gives them', () => {
  const each = served.map(({ logprobs }, at) =>
    largestGap(logprobs, reference.served[at]!.slice(-logprobs.length)),
  );
  expect(served.flatMap(({ logprobs }) => logprobs).length).toBeGreaterThan(30);
  expectClose('the sampler', Math.max(...each));
});
