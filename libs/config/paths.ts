import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { InputError } from '../errors/errors.js';
import { isObject } from '../events/conform.js';
import { parseHubSource } from '../model/hub/source.js';

/** The settings that name a file or a folder, and where an address belongs instead. */
const PATHS = {
  data: null,
  'model.source': 'model.url',
  'artifacts.folder': 'artifacts.s3',
  'follow_ups.model': null,
  'log.kafka.tls.ca': null,
  'log.kafka.tls.cert': null,
  'log.kafka.tls.key': null,
};

const HUB_PAGE = /^https:\/\/(?:huggingface|hf)\.co\/([\w.-]+\/[\w.-]+)/;

/** Expands `~`, which no shell has seen, and makes each path relative to `folder`, if given. */
export function withPaths<T extends object>(tree: T, folder?: string): T {
  for (const [name, instead] of Object.entries(PATHS)) {
    const keys = name.split('.');
    const key = keys.pop()!;
    const section = keys.reduce<unknown>((at, each) => isObject(at) && at[each], tree);
    if (!isObject(section) || typeof section[key] !== 'string' || section[key] === '') continue;
    if (/^[a-z][a-z\d]+:\/\//i.test(section[key])) {
      const id = name === 'model.source' ? HUB_PAGE.exec(section[key])?.[1] : undefined;
      const hint = id ? `; give its id, ${id}` : instead === null ? '' : `; use ${instead}`;
      throw new InputError(`${name}: must be a path, not an address${hint}`);
    }
    if (name === 'model.source' && parseHubSource(section[key], folder)) continue;
    const path = section[key].replace(/^~(?=$|[/\\])/, () => homedir());
    section[key] = folder === undefined ? path : resolve(folder, path);
  }
  return tree;
}
