import { existsSync, readFileSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { parseYaml } from '../../libs/config/yaml.js';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { definitionsOf, parseDefinition, type Subject } from '../../libs/history/requests.js';
import { PRESETS } from '../../libs/rewards/presets.js';
import { settingsOf } from '../../libs/rewards/settings.js';
import { decodeText } from '../../libs/text/decode.js';
import { configOf } from './configured.js';
import { visiting } from './options.js';
import type { Target } from './visit.js';

export interface DefinitionOptions extends Target {
  policy?: string;
  reward?: string;
  config?: string;
  json?: boolean;
}

/** A command that tries reward definitions on a pipeline's episodes. */
export const tryingDefinitions = (name: string): Command =>
  visiting(name)
    .option('--policy <name>', 'only this policy (--reward alone is for `default`, or for `tab`)')
    .option('--reward <preset|file>', 'a preset, or a YAML file that holds one definition')
    .addOption(
      new Option('--config <file>', 'the definitions of this configuration').conflicts('reward'),
    )
    .option('--json', 'print JSON');

/** One request for each definition that was given or, with none, one for the pipeline's own. */
export function subjectsOf({ policy, reward, config }: DefinitionOptions): Subject[] {
  if (config === undefined) {
    return [{ policy, reward: reward === undefined ? undefined : readReward(reward) }];
  }
  return definitionsOf({ policy }, configOf({ config }).policies).map((definition) => ({
    policy: definition.policy,
    reward: settingsOf(definition),
  }));
}

/** A configuration also says where its pipeline's data is. */
export function targetOf({ url, data, key, config }: DefinitionOptions): Target {
  const isNamed = (url ?? data ?? process.env.ONPOLICY_URL) !== undefined;
  return isNamed || config === undefined
    ? { url, data, key }
    : { data: configOf({ config }).data, key };
}

function readReward(given: string): unknown {
  if (Object.hasOwn(PRESETS, given.toLowerCase())) return given;
  if (!existsSync(given)) {
    const presets = Object.keys(PRESETS).join(', ');
    throw new InputError(`--reward ${given} is neither a preset (${presets}) nor a file`);
  }
  let settings: unknown;
  try {
    settings = parseYaml(decodeText(readFileSync(given))) ?? {};
  } catch (error) {
    throw new InputError(`cannot read ${given}: ${describeError(error)}`);
  }
  return settingsOf(parseDefinition(settings, given));
}
