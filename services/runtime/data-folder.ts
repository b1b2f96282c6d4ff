import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Config } from '../../libs/config/config.js';
import { shortageAt } from '../../libs/disk/space.js';
import { errorCode, InputError } from '../../libs/errors/errors.js';
import { replaceFile } from '../../libs/model/files.js';

export const logFolder = ({ data }: { data: string }): string => join(data, 'log');

/** Throws while the embedded log's disk is nearly full: what is left is for episodes already begun. */
export function requireRoom(config: Pick<Config, 'data' | 'log'>): void {
  const shortage = !config.log.kafka && shortageAt(logFolder(config));
  if (shortage) throw new Error(shortage);
}

/**
 * The reward settings that the folder was last scored under. A command that opens a stopped
 * pipeline uses them, so that it never scores a backlog under the defaults.
 */
export const SCORING_FILE = 'scoring.yaml';

/** Rises with each release that stores what the one before could not read. See CONTRIBUTING.md. */
export const FORMAT_VERSION = 4;

export const FORMAT_FILE = 'format-version';

/** Refuses a folder of a newer format, and writes nothing. Formats 1 to 3 have no file. */
export function checkFormat({ data }: { data: string }): number | null {
  const path = resolve(data, FORMAT_FILE);
  let text: string;
  try {
    text = readFileSync(path, 'utf8').trim();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')) return null;
    throw error;
  }
  if (!/^[1-9]\d*$/.test(text)) {
    throw new InputError(
      `${path} is damaged: it must hold the number of the folder's format. ` +
        'Restore it, or delete it if no newer onpolicy has used the folder.',
    );
  }
  if (Number(text) > FORMAT_VERSION) {
    throw new InputError(
      `the data folder ${resolve(data)} has format version ${text}, from a newer onpolicy, and ` +
        `this one reads up to ${FORMAT_VERSION}. Nothing was changed. Upgrade onpolicy to open it.`,
    );
  }
  return Number(text);
}

/** For the holder of the folder's lock, before any store is opened and so migrated. */
export async function markFormat({ data }: { data: string }): Promise<void> {
  if (checkFormat({ data }) === FORMAT_VERSION) return;
  await replaceFile(join(data, FORMAT_FILE), `${FORMAT_VERSION}\n`);
}
