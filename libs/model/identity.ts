// What the pipeline needs to know of any model, also of one that only an outside server can run.
import { z } from 'zod';
import { hashFiles } from '../artifacts/hash.js';
import type { ModelConfig } from './config.js';
import { readJson } from './files.js';
import {
  CONFIG_FILE,
  findFile,
  findFolder,
  nameOf,
  TOKENIZER_FILE,
  weightFiles,
} from './layout.js';

/** What a checkpoint records of its base model, so that it is never served on another. */
export interface ModelIdentity {
  name: string;
  /** The SHA-256 of the configuration file followed by the weight files, in name order. */
  revision: string;
  /** The SHA-256 of the tokenizer file. */
  tokenizer_hash: string;
}

/** A process that has no use for the weights does not know their revision. */
export type KnownModel = Omit<ModelIdentity, 'revision'> & Partial<ModelIdentity>;

export async function nameModel(folder: string): Promise<KnownModel> {
  const dir = await findFolder(folder);
  return { name: nameOf(dir), tokenizer_hash: await hashOf(dir, [TOKENIZER_FILE]) };
}

/** Names the contents of a model folder. It reads every weight, and loads no native code. */
export async function identifyModel(dir: string): Promise<ModelIdentity> {
  const known = await nameModel(dir);
  return { ...known, revision: await hashOf(dir, [CONFIG_FILE, ...(await weightFiles(dir))]) };
}

async function hashOf(dir: string, files: string[]): Promise<string> {
  const paths: string[] = [];
  for (const file of files) paths.push(await findFile(dir, file));
  return hashFiles(paths);
}

const size = z.int().positive().nullish();
const sizes = z.object({ vocab_size: size, max_position_embeddings: size, n_positions: size });
// A model that also reads images describes its language model apart.
const anyConfig = sizes.extend({ text_config: sizes.nullish() });

/** A size that the configuration does not state is no limit. */
export async function readLimits(
  folder: string,
): Promise<Pick<ModelConfig, 'vocabularySize' | 'contextLength'>> {
  const path = await findFile(await findFolder(folder), CONFIG_FILE);
  const json = await readJson(path, anyConfig);
  const { vocab_size, max_position_embeddings, n_positions } = { ...json, ...json.text_config };
  const contextLength = max_position_embeddings ?? n_positions ?? Infinity;
  return { vocabularySize: vocab_size ?? Infinity, contextLength };
}
