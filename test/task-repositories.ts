import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Config } from '../libs/config/config.js';
import { loadConfig } from '../libs/config/load.js';
import { readTasks } from '../libs/gate/suites/read.js';
import type { Attempt } from '../libs/gate/suites/task.js';
import { sandboxOf } from '../libs/sandbox/configured.js';
import { Attempts, isFeatureTask, type Ask } from '../libs/tasks/attempt.js';
import { makeTasks, type Order } from '../libs/tasks/making/make.js';
import { Snapshot } from '../libs/tasks/snapshot.js';
import { scratchFolder } from './scratch.js';

const signal = new AbortController().signal;

export const UNISOLATED = loadConfig({ flags: { sandbox: { isolation: 'none' } } });

export function repositoryOf(files: Record<string, string>, root = scratchFolder()): string {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

/** A test file that prints TAP. Each check is an expression over the module's exports. */
export const tapTests = (module: string, checks: Record<string, string>): string =>
  [
    `const it = require('${module}');`,
    "const check = (name, test) => { let ok = false; try { ok = test(); } catch {} console.log(`${ok ? '' : 'not '}ok - ${name}`); };",
    ...Object.entries(checks).map(([name, test]) => `check('${name}', () => ${test});`),
  ].join('\n');

export const TOTAL = `
  let sum = 0;
  for (const { price, count } of items) sum += price * count;
  return sum;
`;

export const SHOP = {
  'package.json': JSON.stringify({ name: 'shop', scripts: { test: 'sh check.sh' } }),
  'check.sh': 'node test/shop.js\n',
  'shop.js': `exports.total = function (items) {${TOTAL}};\nexports.currency = 'EUR';\n`,
  'test/shop.js': tapTests('../shop.js', {
    total: 'it.total([{ price: 2, count: 3 }, { price: 1, count: 1 }]) === 7',
    currency: "it.currency === 'EUR'",
  }),
};

/** All are training tasks, unless the order says otherwise. */
export async function tasksFrom(
  repository: string,
  order: Partial<Order> = {},
  config: Config = UNISOLATED,
) {
  const defaults = { test: 'npm test', out: scratchFolder(), form: 'chat', gateShare: 0 } as const;
  const limits = { minSize: 1, only: [], keep: [], timeout: 120_000, jobs: 2 };
  const whole = { repository, ...defaults, ...limits, ...order };
  const made = await makeTasks(whole, config, { signal });
  const [train, gate] = [join(whole.out, 'train.jsonl'), join(whole.out, 'gate.jsonl')];
  return { made, out: whole.out, train, gate };
}

/** The first task of a file, ready to be attempted. */
export async function firstTaskOf(file: string, config: Config = UNISOLATED) {
  const task = (await readTasks(file)).find(isFeatureTask)!;
  const snapshot = await Snapshot.open(task.feature.snapshot, sandboxOf(config));
  return { task, snapshot, attempts: new Attempts(task, snapshot, signal) };
}

export type Step = [tool: string, input: object];

export const shell = (command: string): Step => ['shell', { command }];

/** Stands in for a model: it makes these calls, one a turn, and then says that it is done. */
export function scripted(...steps: Step[]): Ask & { shown: string[] } {
  const shown: string[] = [];
  const ask: Ask = ({ messages }) => {
    if (messages!.length > 1) shown.push(String(messages!.at(-1)!.content));
    const step = steps[shown.length];
    const tool_calls: Attempt['tool_calls'] = step
      ? [{ name: step[0], arguments: JSON.stringify(step[1]) }]
      : [];
    return Promise.resolve({ text: step ? '' : 'Done.', tool_calls });
  };
  return Object.assign(ask, { shown });
}
