import { sep } from 'node:path';
import { uriOf, type Artifacts } from '../artifacts/artifacts.js';
import { InputError } from '../errors/errors.js';
import { openModel, type Model } from '../model/model.js';
import type { BatchSealed, CheckpointPublished } from '../records/types.js';
import { checkAdapter } from './check-adapter.js';

/** Throws an `InputError` unless an outside trainer's checkpoint is what its event says. */
export async function checkCheckpoint(
  published: CheckpointPublished,
  batch: BatchSealed,
  artifacts: Artifacts,
  modelDir: string | undefined,
): Promise<void> {
  const { policy, checkpoint, kind, uri, content_hash } = published;
  // With one possible place, a trainer can name neither another artifact nor a path outside.
  const place = uriOf(`${policy}/${checkpoint}`, content_hash);
  if (uri !== place) throw new InputError(`uri: must be ${place}, where an upload puts it`);
  if (kind === 'lora') checkBase(published, batch);

  const folder = await artifacts.get(published).catch((error: unknown) => {
    throw error instanceof InputError ? new InputError(`${error.message}; upload it`) : error;
  });
  if (kind !== 'lora') return;
  await checkAdapter(folder, await weightsOf(modelDir)).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`the adapter is refused: ${error.message.replaceAll(folder + sep, '')}`);
  });
}

function checkBase(published: CheckpointPublished, batch: BatchSealed): void {
  for (const key of ['base_revision', 'tokenizer_hash'] as const) {
    if (batch[key] === null || published[key] === batch[key]) continue;
    throw new InputError(
      `${key}: the adapter is of another base model than its batch, which has ${batch[key]}. ` +
        "Train on the files of the pipeline's model.source",
    );
  }
}

/** Null where this process lacks them, or the model is one that only an outside server can run. */
async function weightsOf(modelDir: string | undefined): Promise<Model['weights'] | null> {
  try {
    return modelDir ? (await openModel(modelDir)).weights : null;
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}
