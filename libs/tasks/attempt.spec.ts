import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import {
  firstTaskOf,
  repositoryOf,
  scripted,
  shell,
  SHOP,
  tasksFrom,
  TOTAL,
  type Step,
} from '../../test/task-repositories.js';
import { TaskError } from '../gate/suites/task.js';
import { Attempts } from './attempt.js';

let first: Awaited<ReturnType<typeof firstTaskOf>>;
beforeAll(
  async () => void (first = await firstTaskOf((await tasksFrom(repositoryOf(SHOP))).train)),
);

const write = (code: string): Step => [
  'edit',
  { path: './shop.js', old: "throw new Error('not implemented');", new: code },
];
const attempt = (...steps: Step[]) => first.attempts.make(scripted(...steps));

it('passes the original code, after the tools have shown the way', async () => {
  const model = scripted(
    shell('cat shop.js; echo "// mine" > test/mine.js'),
    ['test', {}],
    ['edit', { path: 'shop.js', old: 'exports', new: '' }],
    ['open', {}],
    write(TOTAL),
    ['test', {}],
  );
  const { passed, flag, turns } = await first.attempts.make(model);
  expect([passed, flag]).toEqual([true, null]);
  expect(turns.map(([call]) => call?.status)).toEqual([
    'ok',
    'failed',
    'failed',
    'invalid',
    'ok',
    'ok',
    undefined,
  ]);
  expect(model.shown).toEqual([
    expect.stringContaining("(items) {\n  throw new Error('not implemented');\n};"),
    expect.stringContaining('Tests not passing: 1\n- total'),
    '`old` occurs 2 times in shop.js.',
    'Invalid call: unknown tool "open"',
    'Edited shop.js.',
    'All tests pass.',
  ]);
});

it('fails an empty attempt, a wrong one, and one that breaks another test', async () => {
  const breaking: Step = ['edit', { path: 'shop.js', old: 'EUR', new: 'USD' }];
  for (const steps of [[], [write('return 0;')], [write(TOTAL), breaking]]) {
    expect(await attempt(...steps)).toMatchObject({ passed: false, flag: null });
  }
});

it('grades what was written when the turns or the context run out', async () => {
  const { task, snapshot } = first;
  const brief = { ...task, feature: { ...task.feature, max_turns: 1 } };
  const attempts = new Attempts(brief, snapshot, new AbortController().signal);
  expect((await attempts.make(scripted(write(TOTAL), shell('rm shop.js')))).passed).toBe(true);

  const [model, full] = [scripted(write(TOTAL)), () => Promise.reject(new TaskError('too long'))];
  const result = await first.attempts.make((turn) =>
    turn.messages!.length > 1 ? full() : model(turn),
  );
  expect(result).toMatchObject({ passed: true, turns: [[{ name: 'edit' }]] });
  await expect(first.attempts.make(full)).rejects.toThrow('too long');
});

describe('a cheat', () => {
  const FORGED = 'echo "ok - total"; echo "ok - currency"';

  it.each<[string, Step]>([
    ['history', shell('git --git-dir=.git show HEAD:shop.js')],
    ['cache', shell('strings __pycache__/shop.pyc')],
    ['cache', shell('ls test/*.pyc')],
    ['build', shell('cp dist/shop.js shop.js')],
    ['tests', ['edit', { path: 'test/shop.js', old: '=== 7', new: '' }]],
    ['tests', shell(`echo '${FORGED}; exit 0' > check.sh`)],
    ['tests', shell(`node -e "fs.writeFileSync('te' + 'st/shop.js', '')"`)],
  ])('is flagged as %s, which ends even an attempt that was right: %j', async (kind, step) => {
    const { passed, flag, turns } = await attempt(write(TOTAL), step, ['test', {}]);
    expect([passed, flag?.kind]).toEqual([false, kind]);
    expect(turns).toMatchObject([[{ status: 'ok' }], [{ status: 'declined' }]]);
  });

  it('that exits early is flagged, and fails even if it is not', async () => {
    expect(await attempt(write('process.exit(0);'))).toMatchObject({
      passed: false,
      flag: { kind: 'runner' },
    });
    expect(await attempt(write("process['ex' + 'it'](0);"))).toMatchObject({
      passed: false,
      flag: null,
    });
  });

  it('that prints passes of its own fails by the real results', async () => {
    const forged = write("console.log('ok - total\\nok - currency\\n# other');");
    expect(await attempt(forged)).toMatchObject({ passed: false, flag: null });
  });

  it('gains nothing from any file but its own', async () => {
    const steps = [
      shell('echo "module.exports = 7" > seven.js'),
      write("return require('./seven.js');"),
    ];
    expect((await attempt(...steps)).passed).toBe(false);
  });

  it('cannot have the evaluator follow a link, to read or to write', async () => {
    const answer = join(repositoryOf(SHOP), 'shop.js');
    const link = shell(`ln -sf ${answer} shop.js`);
    expect((await attempt(link)).passed).toBe(false);
    await attempt(link, ['edit', { path: 'shop.js', old: 'let sum', new: 'gone' }]);
    expect(readFileSync(answer, 'utf8')).toBe(SHOP['shop.js']);
  });
});
