import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isObject } from '../../events/conform.js';
import { decodeText } from '../../text/decode.js';
import { jsonOf } from '../../text/json.js';
import { REPORT } from '../snapshot.js';

const PACKAGE_SCRIPT = /(?<=^|&& )(?:npm|pnpm|yarn)(?: run)? ([\w:.-]+)(?: --)?( [^;&|]*)?$/;
const word = (name: string): RegExp => new RegExp(`(?<=^|[\\s/])(${name})(?=\\s|$)(?![^]*[;&|])`);

/** How to have each runner report on every test, where it is the script's last command. */
const REPORTING: [runner: RegExp, change: (script: string) => string][] = [
  [word('pytest|py\\.test'), (script) => `${script} --junitxml=${REPORT}`],
  [
    word('vitest'),
    (script) => `${script} --reporter=default --reporter=junit --outputFile.junit=${REPORT}`,
  ],
  [word('jest(\\.js)?'), (script) => `${script} --json --outputFile=${REPORT}`],
  [word('_?mocha'), (script) => `${script} --reporter xunit --reporter-option output=${REPORT}`],
  [
    word('--test'),
    // Node takes no option after the first file.
    (script) =>
      script.replace(
        word('--test'),
        '$1 --test-reporter=spec --test-reporter-destination=stdout ' +
          `--test-reporter=junit --test-reporter-destination=${REPORT}`,
      ),
  ],
];

/** The command, made to write a report if its runner is a known one. Any other must print TAP. */
export async function reportingCommand(command: string, root: string): Promise<string> {
  if (command.includes(REPORT)) return command;
  const { scripts } = await packageOf(root);
  const script = expanded(command.trim(), isObject(scripts) ? scripts : {});
  return REPORTING.find(([runner]) => runner.test(script))?.[1](script) ?? script;
}

/** A folder's package.json. Empty if it has none that can be read. */
export async function packageOf(root: string): Promise<Record<string, unknown>> {
  const json = jsonOf(
    await readFile(join(root, 'package.json'))
      .then(decodeText)
      .catch(() => ''),
  );
  return isObject(json) ? json : {};
}

/** What a last `npm test` stands for, so that its runner shows and the sandbox needs no npm. */
function expanded(command: string, scripts: Record<string, unknown>): string {
  const found = PACKAGE_SCRIPT.exec(command);
  // After a `cd`, it is another package's script.
  if (!found || /(^|[\s;&(])cd\s/.test(command)) return command;
  const [, name, rest = ''] = found;
  const { [`pre${name!}`]: before, [name!]: script, ...others } = scripts;
  if (typeof script !== 'string') return command;
  const lead = command.slice(0, found.index) + (typeof before === 'string' ? `${before} && ` : '');
  return lead + expanded(script + rest, others);
}
