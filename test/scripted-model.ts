import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { weightShapes } from '../libs/model/config.js';
import { openModel, type Model } from '../libs/model/model.js';
import { writeSafetensors } from '../libs/model/safetensors.js';
import { mapValues, zeros } from '../libs/model/tensor.js';
import { randomModel } from './model-fixtures.js';

const [VOCABULARY, WIDTH, END_TOKEN] = [2048, 16, 0];

/** Shows every field that a template for tools reads. */
const TEMPLATE =
  '{% if tools %}[tools]{{ tools | tojson }}{% endif %}' +
  '{% for m in messages %}[{{ m.role }}]{{ m.tool_call_id }}{{ m.content }}' +
  '{% for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}{% endfor %}' +
  '[assistant]';

/**
 * A real Llama whose weights make it answer every chat with `pieces`, one token each. Its layers
 * are zero, so each token alone decides the next. Pieces must differ; tags are special tokens.
 */
export async function scriptedModel(pieces: readonly string[]): Promise<Model> {
  const { dir, config } = await randomModel({
    vocab_size: VOCABULARY + pieces.length,
    hidden_size: WIDTH,
    eos_token_id: END_TOKEN,
  });
  const weights = mapValues(weightShapes(config), (shape) => zeros(shape));
  const embedding = weights['model.embed_tokens.weight']!.data;
  for (let token = 0; token < config.vocabularySize; token++) {
    embedding[token * WIDTH + Math.max(0, token - VOCABULARY + 1)] = 1;
  }
  weights['model.norm.weight']!.data.fill(1);
  for (const [step, token] of [...pieces.map((_, at) => VOCABULARY + at), END_TOKEN].entries()) {
    weights['lm_head.weight']!.data[token * WIDTH + step] = 10;
  }
  await writeSafetensors(join(dir, 'model.safetensors'), weights);

  const path = join(dir, 'tokenizer.json');
  const tokenizer = JSON.parse(await readFile(path, 'utf8'));
  for (const [at, content] of pieces.entries()) {
    const special = /^<.*>$/.test(content);
    tokenizer.added_tokens.push({ id: VOCABULARY + at, content, special, normalized: false });
  }
  await writeFile(path, JSON.stringify(tokenizer));
  await writeFile(join(dir, 'chat_template.jinja'), TEMPLATE);
  return openModel(dir);
}
