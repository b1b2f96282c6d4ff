import type { Config, ConfigInput } from '../../libs/config/config.js';
import { loadConfig } from '../../libs/config/load.js';

/** The options of a command that works from the same settings as `start`. */
export interface Configured {
  config?: string;
  data?: string;
}

export function configOf({ config, data }: Configured, flags: ConfigInput = {}): Config {
  return loadConfig({ file: config, env: process.env, flags: { data, ...flags } });
}
