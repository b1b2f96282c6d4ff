import { homedir } from 'node:os';
import { artifactSettings, type Config } from '../config/config.js';
import { Sandbox } from './sandbox.js';

/** The configured sandbox, blind to all that holds secrets, users' data or the tasks' answers. */
export function sandboxOf(config: Config): Sandbox {
  const { sandbox, file, data, log, policies } = config;
  const suites = [...policies.values()].flatMap(({ gate }) => Object.values(gate.suites));
  const tls = log.kafka?.tls;
  const hidden = [
    homedir(),
    file,
    data,
    artifactSettings(config).folder,
    typeof tls === 'object' ? tls.key : undefined,
    ...suites.map((suite) => suite.file),
  ];
  return new Sandbox(
    sandbox,
    hidden.filter((path) => path !== undefined),
  );
}
