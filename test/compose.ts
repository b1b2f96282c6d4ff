import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { hashKey, newKey } from '../libs/access/keys.js';
import { packagePath } from '../libs/package/paths.js';

export interface ComposeService {
  /** The arguments after `onpolicy`. */
  command: string[];
  environment: Record<string, string>;
}

interface Declared {
  build?: object;
  command: string[];
  environment: Record<string, string | number>;
}

export const ADMIN_KEY = newKey();

/** The variables that have no default. */
export const SECRETS = { ADMIN_KEY_HASH: hashKey(ADMIN_KEY), MODEL_KEY: newKey() };

/** The onpolicy services of docker-compose.yml, as they run when only those are set. */
export function composeServices(): Record<string, ComposeService> {
  const text = readFileSync(packagePath('docker-compose.yml'), 'utf8');
  const resolved = text
    .replace(/\$\{\w+:-([^}]*)\}/g, '$1')
    .replace(/\$\{(\w+):\?[^}]*\}/g, (_, name: keyof typeof SECRETS) => SECRETS[name]);
  const { services } = parse(resolved, { merge: true }) as { services: Record<string, Declared> };
  const built = Object.entries(services).filter(([, { build }]) => build);
  return Object.fromEntries(
    built.map(([name, { command, environment }]) => {
      const variables = Object.entries(environment).map(([key, value]) => [key, String(value)]);
      return [name, { command, environment: Object.fromEntries(variables) }];
    }),
  );
}
