// What the pipeline needs to know of any model, also of one that only an outside server can run.
import { stat } from 'node:fs/promises';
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

/**
 * Names the contents of a model folder, and loads no native code. It reads every weight, unless this
 * process has done so since the files last changed.
 */
export async function identifyModel(dir: string): Promise<ModelIdentity> {
  const known = await nameModel(dir);
  return { ...known, revision: await hashOf(dir, [CONFIG_FILE, ...(await weightFiles(dir))]) };
}

/** A file's times are coarse, so a write this soon after another may leave them as they were. */
const SETTLED_MS = 2000;

/** By the files' paths. */
const hashed = new Map<string, { stamp: string; hash: string }>();

async function hashOf(dir: string, files: string[]): Promise<string> {
  const paths: string[] = [];
  for (const file of files) paths.push(await findFile(dir, file));
  const now = Date.now();
  const stats = await Promise.all(paths.map((path) => stat(path)));
  const key = JSON.stringify(paths);
  const stamp = JSON.stringify(
    stats.map(({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs]),
  );
  const known = hashed.get(key);
  if (known?.stamp === stamp) return known.hash;
  const hash = await hashFiles(paths);
  if (stats.every(({ ctimeMs }) => ctimeMs < now - SETTLED_MS)) hashed.set(key, { stamp, hash });
  return hash;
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
