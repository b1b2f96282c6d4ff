import type { Config, ConfigInput } from '../../libs/config/config.js';
import { loadConfig } from '../../libs/config/load.js';
import { secretsOf } from '../../libs/config/secrets.js';
import { conceal } from '../../libs/errors/secrets.js';
import { checkFormat } from '../runtime/data-folder.js';

/** The options of a command that works from the same settings as `start`. */
export interface Configured {
  config?: string;
  data?: string;
}

export function configOf({ config, data }: Configured, flags: ConfigInput = {}): Config {
  const loaded = loadConfig({ file: config, env: process.env, flags: { data, ...flags } });
  conceal(secretsOf(loaded));
  checkFormat(loaded);
  return loaded;
}
