import { resolve } from 'node:path';
import { InputError } from '../errors/errors.js';
import { checkFit, type Holding } from './fit.js';
import { Snapshot, type OnBytes } from './hub/snapshot.js';
import { parseHubSource } from './hub/source.js';
import {
  CONFIG_FILE,
  INDEX_FILE,
  OPTIONAL_FILES,
  TOKENIZER_FILE,
  weightFiles,
  WEIGHTS_FILE,
} from './layout.js';

/** How far the download of a model's weights has come, in bytes. */
export interface Download {
  readonly model: string;
  readonly received: number;
  readonly total: number;
}

/** What a process wants of a model. */
export interface ModelUse extends Holding {
  /** Without them, a hub model's folder holds its configuration and tokenizer alone. */
  readonly weights: boolean;
}

const SERVE_AND_TRAIN: ModelUse = { weights: true, copies: 2, device: 'auto' };

/**
 * The folder of a model, given one or a hub id. A model that cannot be put to this use is refused
 * before its weights are downloaded. Whatever is cached is used without asking the hub.
 */
export async function obtainModel(
  source: string,
  onProgress?: (download: Download) => void,
  use = SERVE_AND_TRAIN,
): Promise<string> {
  const model = parseHubSource(source);
  if (!model) {
    await checkFit(source, use);
    return resolve(source);
  }
  return Snapshot.use(model, async (snapshot) => {
    const insist = (...files: string[]): void => {
      const lacking = files.find((file) => !snapshot.has(file));
      if (!lacking) return;
      throw new InputError(
        `${model.id} has no ${lacking}; choose a whole model in the format of transformers, ` +
          'with safetensors weights, and not an adapter or a GGUF file',
      );
    };
    await snapshot.fetch([CONFIG_FILE]);
    insist(CONFIG_FILE);
    await checkFit(snapshot.dir, use);
    // These come first, so that a killed download never passes for a model without them.
    await snapshot.fetchIfReachable([...OPTIONAL_FILES, INDEX_FILE]);
    await snapshot.fetch([TOKENIZER_FILE]);
    insist(TOKENIZER_FILE);
    if (!use.weights) return;

    const onBytes: OnBytes = (received, total) =>
      onProgress?.({ model: model.id, received, total });
    await snapshot.fetchIfReachable([WEIGHTS_FILE], onBytes);
    const files = await weightFiles(snapshot.dir);
    await snapshot.fetch(files, onBytes);
    insist(...files);
  });
}
