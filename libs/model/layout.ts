// The files of a model folder, whatever its architecture.
import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import { optional, readJson } from './files.js';
import { hubIdOf } from './hub/source.js';

export const CONFIG_FILE = 'config.json';
export const TOKENIZER_FILE = 'tokenizer.json';
export const WEIGHTS_FILE = 'model.safetensors';
export const INDEX_FILE = 'model.safetensors.index.json';
export const GENERATION_FILE = 'generation_config.json';
export const TOKENIZER_CONFIG_FILE = 'tokenizer_config.json';
export const TEMPLATE_FILE = 'chat_template.jinja';
export const OPTIONAL_FILES = [GENERATION_FILE, TOKENIZER_CONFIG_FILE, TEMPLATE_FILE];

const NEEDED = `${CONFIG_FILE}, ${TOKENIZER_FILE} and safetensors weights`;

const shardIndex = z.object({
  weight_map: z.record(
    z.string(),
    z.string().regex(/^\w[\w.-]*$/, 'a shard must be a file beside the index'),
  ),
});

/** The folder's absolute path. */
export async function findFolder(folder: string): Promise<string> {
  const dir = resolve(folder);
  if ((await optional(stat(dir)))?.isDirectory()) return dir;
  throw new InputError(
    `there is no model folder at ${dir}; give one that holds ${NEEDED}, ` +
      'or a Hugging Face id as owner/name (as owner/name@main, if a folder here has the name of its owner)',
  );
}

/** What a folder may hold in place of a model's files, and the way forward from each. */
const LOOKALIKES: [RegExp, string][] = [
  [/^adapter_config\.json$/, 'this is an adapter: give its base model, or merge the two with PEFT'],
  [/\.gguf$/, 'GGUF is not read: give the model in the format of transformers'],
  [
    /^pytorch_model.*\.bin$/,
    'this is an older format: load and save the model and its tokenizer with transformers',
  ],
];

/** The path of a file that the model cannot do without. */
export async function findFile(dir: string, file: string): Promise<string> {
  const path = join(dir, file);
  if (await optional(stat(path))) return path;
  const names = (await optional(readdir(dir))) ?? [];
  const [, hint] = LOOKALIKES.find(([form]) => names.some((name) => form.test(name))) ?? [];
  throw new InputError(`${path} is missing; ${hint ?? `a model needs ${NEEDED}`}`);
}

/** A model from the hub is named by its id, and any other by its folder. */
export function nameOf(dir: string): string {
  return hubIdOf(dir) ?? basename(resolve(dir));
}

/** In the order of their names. As in transformers, a single file goes before an index. */
export async function weightFiles(dir: string): Promise<string[]> {
  if (existsSync(join(dir, WEIGHTS_FILE))) return [WEIGHTS_FILE];
  const index = await optional(readJson(join(dir, INDEX_FILE), shardIndex));
  return index ? [...new Set(Object.values(index.weight_map))].sort() : [WEIGHTS_FILE];
}
