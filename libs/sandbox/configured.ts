import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { artifactSettings, type Config } from '../config/config.js';
import { SNAPSHOTS } from '../tasks/feature.js';
import { Sandbox } from './sandbox.js';

/** The configured sandbox, blind to all that holds secrets, users' data or the tasks' answers. */
export function sandboxOf(config: Config, alsoHidden: string[] = []): Sandbox {
  const { sandbox, file, data, log, policies } = config;
  const suites = [...policies.values()].flatMap(({ gate }) => Object.values(gate.suites));
  const taskFiles = [
    ...suites.map((suite) => suite.file),
    ...[...policies.values()].flatMap(({ tasks }) => tasks.files),
  ];
  const tls = log.kafka?.tls;
  const hidden = [
    homedir(),
    file,
    data,
    artifactSettings(config).folder,
    typeof tls === 'object' ? tls.key : undefined,
    ...taskFiles.flatMap((each) => [each, join(dirname(each), SNAPSHOTS)]),
    ...alsoHidden,
  ];
  return new Sandbox(
    sandbox,
    hidden.filter((path) => path !== undefined),
  );
}
