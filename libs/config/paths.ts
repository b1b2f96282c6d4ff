import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { InputError } from '../errors/errors.js';
import { parseHubSource } from '../model/hub/source.js';

/** The settings that name a file or a folder, and where an address belongs instead. `*` is any key. */
const PATHS = {
  data: null,
  'model.source': 'model.url',
  'artifacts.folder': 'artifacts.s3',
  'follow_ups.model': null,
  'log.kafka.tls.ca': null,
  'log.kafka.tls.cert': null,
  'log.kafka.tls.key': null,
  'sandbox.bubblewrap': null,
  'sandbox.read_only.*': null,
  'policies.*.hints.teacher': null,
  'policies.*.gate.suites.*': null,
  'policies.*.gate.suites.*.file': null,
  'policies.*.tasks.files.*': null,
};

const HUB_PAGE = /^https:\/\/(?:huggingface|hf)\.co\/([\w.-]+\/[\w.-]+)/;

/** Expands `~`, which no shell has seen, and makes each path relative to `folder`, if given. */
export function withPaths<T extends object>(tree: T, folder?: string): T {
  const places = Object.entries(PATHS).flatMap(([pattern, instead]) =>
    placesOf(tree, pattern.split('.')).map((place) => ({ ...place, instead })),
  );
  for (const { name, section, key, instead } of places) {
    if (typeof section[key] !== 'string' || section[key] === '') continue;
    const isModel = name === 'model.source' || name.endsWith('.hints.teacher');
    if (/^[a-z][a-z\d]+:\/\//i.test(section[key])) {
      const id = isModel ? HUB_PAGE.exec(section[key])?.[1] : undefined;
      const hint = id ? `; give its id, ${id}` : instead === null ? '' : `; use ${instead}`;
      throw new InputError(`${name}: must be a path, not an address${hint}`);
    }
    if (isModel && parseHubSource(section[key], folder)) continue;
    const path = section[key].replace(/^~(?=$|[/\\])/, () => homedir());
    section[key] = folder === undefined ? path : resolve(folder, path);
  }
  return tree;
}

interface Place {
  name: string;
  section: Record<string, unknown>;
  key: string;
}

function placesOf(node: unknown, [first, ...rest]: string[], prefix = ''): Place[] {
  if (typeof node !== 'object' || node === null) return [];
  const section = node as Place['section'];
  return (first === '*' ? Object.keys(section) : [first!]).flatMap((key) =>
    rest.length > 0
      ? placesOf(section[key], rest, `${prefix}${key}.`)
      : [{ name: prefix + key, section, key }],
  );
}
