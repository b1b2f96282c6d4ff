import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../errors/errors.js';
import { parseJson } from '../model/files.js';
import { packagePath } from '../package/paths.js';
import { encoderModelSchema, smallModelSchema, type FollowUpModel } from './model.js';
import type { FollowUpSettings } from './settings.js';

export const SHIPPED_FOLDER = packagePath('models', 'follow-ups');

const KINDS = {
  small: { prefix: 'tfidf', schema: smallModelSchema },
  encoder: { prefix: 'minilm', schema: encoderModelSchema },
};

export type Kind = keyof typeof KINDS;

export interface VersionedModel {
  kind: Kind;
  /** Names the kind, and changes whenever the file does. */
  version: string;
  model: FollowUpModel;
}

export interface Models {
  small: VersionedModel;
  /** Null when the settings or the folder leave the encoder out. */
  encoder: VersionedModel | null;
}

export function modelPath(folder: string, kind: Kind): string {
  return join(folder, `${kind}.json`);
}

export function readModels(settings: Pick<FollowUpSettings, 'classifier' | 'model'>): Models {
  const { classifier, model: folder = SHIPPED_FOLDER } = settings;
  const hasEncoder =
    classifier === 'auto' ? existsSync(modelPath(folder, 'encoder')) : classifier === 'encoder';
  return {
    small: readModel(folder, 'small'),
    encoder: hasEncoder ? readModel(folder, 'encoder') : null,
  };
}

/** Returns the model's version. */
export async function writeModel(
  folder: string,
  kind: Kind,
  model: FollowUpModel,
): Promise<string> {
  const path = modelPath(folder, kind);
  const content = `${JSON.stringify(model)}\n`;
  await writeFile(`${path}.new`, content, { flush: true });
  await rename(`${path}.new`, path);
  return versionOf(kind, content);
}

function readModel(folder: string, kind: Kind): VersionedModel {
  const path = modelPath(folder, kind);
  if (!existsSync(path)) {
    throw new InputError(
      `${path} is missing; follow_ups.model must be a folder to which "onpolicy follow-ups train" wrote it`,
    );
  }
  const content = readFileSync(path, 'utf8');
  const model = parseJson<FollowUpModel>(path, content, KINDS[kind].schema);
  return { kind, version: versionOf(kind, content), model };
}

function versionOf(kind: Kind, content: string): string {
  const digest = createHash('sha256').update(content.trimEnd()).digest('hex');
  return `${KINDS[kind].prefix}-${digest.slice(0, 12)}`;
}
