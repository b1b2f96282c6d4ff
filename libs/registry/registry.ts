import { setTimeout as sleep } from 'node:timers/promises';
import type { Config, Policy } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import type { Finding } from '../doctor/finding.js';
import type { Log } from '../log/log.js';
import { schemas, type Schema } from '../records/schemas.js';
import { mayPass, RegistryClient } from './client.js';
import type { RegistrySettings } from './settings.js';
import { subjectOf } from './subjects.js';
import { translatedLog } from './translated-log.js';
import { Translator } from './translator.js';

const ATTEMPTS = 8;

export interface Registry {
  /** The registry's id of each record, by name. */
  ids: Record<string, number>;
  /** The same log, written and read with the registry's ids. */
  wrap(log: Log): Log;
}

/** The setting that each optional record belongs to. */
const FEATURES: Partial<Record<string, keyof Policy>> = {
  convention: 'conventions',
  convention_marked: 'conventions',
  hint: 'hints',
  scope_founded: 'scope_adapters',
  taste_model: 'taste',
};

/**
 * A feature's are left out until it is on, so that a user who may only read still starts without them.
 * A tombstone's is registered when the first is written.
 */
export function schemasInUse({ policies }: Config): readonly Schema[] {
  return schemas.filter(({ name }) => {
    if (name === 'tombstone') return false;
    const feature = FEATURES[name];
    return !feature || [...policies.values()].some((policy) => policy[feature]);
  });
}

/** Registers the schemas that the registry lacks. Once it has them all, this only reads. */
export async function connectRegistry(
  settings: RegistrySettings,
  wanted: readonly Schema[] = schemas,
): Promise<Registry> {
  const client = new RegistryClient(settings);
  const ids: Record<string, number> = {};
  for (const schema of wanted) ids[schema.name] = await idOf(schema, client);
  const translator = new Translator(client, ids);
  return { ids, wrap: (log) => translatedLog(log, translator) };
}

/** Services start together, and a registry may fail those that lose the race to register. */
async function idOf(schema: Schema, client: RegistryClient): Promise<number> {
  for (let attempt = 1; ; attempt++) {
    try {
      return (await client.lookUp(schema)) ?? (await client.register(schema));
    } catch (error) {
      if (attempt === ATTEMPTS || !mayPass(error)) throw error;
      await sleep(Math.random() * attempt * 500);
    }
  }
}

/** Changes nothing, and reports a failure instead of throwing it. */
export async function checkRegistry(
  settings: RegistrySettings,
  wanted: readonly Schema[] = schemas,
): Promise<Finding[]> {
  const client = new RegistryClient(settings);
  const finding = (level: Finding['level'], message: string): Finding[] => [
    { level, subject: 'schema registry', message },
  ];
  try {
    await client.checkReachable();
    const ids = await Promise.all(wanted.map((schema) => client.lookUp(schema)));
    const missing = wanted.filter((_schema, index) => ids[index] === undefined).map(subjectOf);
    if (missing.length === 0) return finding('ok', `${settings.url} has every schema`);
    const which = missing.length === wanted.length ? 'every schema' : missing.join(', ');
    return finding(
      'warning',
      `${settings.url} lacks ${which}. The next start registers them, which needs the right to write`,
    );
  } catch (error) {
    return finding('error', describeError(error));
  }
}
