import { existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { scratchFolder } from '../../../test/scratch.js';
import {
  firstTaskOf,
  repositoryOf,
  SHOP,
  tapTests,
  tasksFrom,
  TOTAL,
} from '../../../test/task-repositories.js';
import { loadConfig } from '../../config/load.js';
import { openSuite } from '../../gate/suites/suite.js';
import { Rollouts } from '../rollouts/rollouts.js';
import { Sides } from './sides.js';

const contentsOf = (root: string) =>
  readdirSync(root, { recursive: true, encoding: 'utf8' }).map((path) => {
    const stats = statSync(join(root, path));
    return [path, stats.mtimeMs, stats.isFile() && readFileSync(join(root, path), 'utf8')];
  });

describe('the tasks of a repository', () => {
  const COPIED = "{ return words.map((word) => word.toUpperCase()).join(' and '); }";
  const counter = join(scratchFolder(), 'runs');
  const root = repositoryOf({
    ...SHOP,
    'shop.js': [
      `exports.total = function (items) {${TOTAL}};`,
      `exports.shout = (words) => ${COPIED};`,
      'exports.unused = () => 1;',
      'exports.warn = () => 4;',
      'exports.fickle = () => 2;',
      'const setUp = () => 3;',
      "setUp(); require('left');",
    ].join('\n'),
    'test/shop.js': tapTests('../shop.js', {
      total: 'it.total([{ price: 2, count: 3 }]) === 6',
      shout: "it.shout(['a']) === 'A'",
      warn: '(it.warn(), true)',
      broken: 'false',
      // The second run fails, and so does the first in which `fickle` is gone.
      flaky: `(fs = require('fs'), fs.appendFileSync('${counter}', '.'), fs.statSync('${counter}').size !== 2)`,
      once: `{ try { return it.fickle(); } catch { return fs.existsSync('${counter}-b') || fs.writeFileSync('${counter}-b', ''); } }`,
    }),
    'broken.js': 'function (',
    'node_modules/left/index.js': `exports.shout = (words) => ${COPIED}`,
    'node_modules/shop/shop.js': TOTAL,
    ...Object.fromEntries(
      [
        '.git/ORIG',
        'dist/shop.js',
        'a/__pycache__/b',
        'shop.js.map',
        'shop.js.orig',
        'node_modules/.cache/a',
        '.env',
      ].map((path) => [path, TOTAL]),
    ),
    'src/build/own.txt': '',
  });
  symlinkSync(join(repositoryOf({ 'shop.js': TOTAL }), 'shop.js'), join(root, 'elsewhere.js'));
  const before = contentsOf(root);
  let result: Awaited<ReturnType<typeof tasksFrom>>;
  beforeAll(async () => void (result = await tasksFrom(root)));

  it('are the functions that some tests need, every time, and that are nowhere else', async () => {
    expect(result.made).toMatchObject({
      command: 'sh check.sh',
      tests: 4,
      flaky_tests: ['flaky'],
      failing_tests: ['broken'],
      unparsed: [{ path: 'broken.js' }],
      train: 1,
      rejected: [
        { id: 'shop.js:fickle', reason: 'flaky' },
        { id: 'shop.js:setUp', reason: 'breaks_most' },
        { id: 'shop.js:shout', reason: 'answer_found', found_in: 'node_modules/left/index.js' },
        { id: 'shop.js:unused', reason: 'untested' },
        { id: 'shop.js:warn', reason: 'trivial' },
      ],
    });
    const { task } = await firstTaskOf(result.train);
    expect(task).toMatchObject({ id: 'shop.js:total', feature: { fails: ['total'] } });
    expect(readFileSync(result.train, 'utf8')).not.toContain('price * count');
  });

  it('have a workspace with no history, cache, build, secret or link to the outside', async () => {
    const { snapshot } = await firstTaskOf(result.train);
    const { output } = await snapshot.withWorkspace({}, (folder) =>
      snapshot.run(folder, 'find . ! -type d | LC_ALL=C sort', new AbortController().signal),
    );
    expect(output.trim().split('\n./')).toEqual([
      ...['./broken.js', 'check.sh', 'node_modules/left/index.js', 'package.json', 'shop.js'],
      ...['src/build/own.txt', 'test/shop.js'],
    ]);
  });

  it('leave the repository as it was', () => {
    expect(contentsOf(root)).toEqual(before);
  });

  it('are refused as a suite, and beside a suite that has the same function', async () => {
    const open = (gate: string) => {
      const tab = { tasks: { files: [result.train] }, gate: { suites: { s: gate } } };
      const config = loadConfig({ flags: { policies: { tab } } });
      return [config, config.policies.get('tab')!] as const;
    };
    await expect(openSuite(...open(result.train), 's')).rejects.toThrow('was made for train.jsonl');
    const renamed = readFileSync(result.train, 'utf8')
      .replace('"train"', '"gate"')
      .replaceAll('total', 'sum');
    const other = join(repositoryOf({ 'gate.jsonl': renamed }), 'gate.jsonl');
    await expect(Rollouts.open(...open(other))).rejects.toThrow('are the same function');
  });
});

it('keeps a renamed and moved function on its side in a later commit, whatever the share', async () => {
  const { out, made } = await tasksFrom(repositoryOf(SHOP), { gateShare: 1 });
  expect(made).toMatchObject({ gate: 1, train: 0 });
  const later = repositoryOf({
    'lib/cart.js': `exports.sum = function (items) {${TOTAL}};\nexports.fresh = () => 1;`,
    'cart.test.js': [
      "const [{ test }, cart] = [require('node:test'), require('./lib/cart.js')];",
      "test('sum', () => cart.sum([]).toFixed()); test('fresh', () => cart.fresh().toFixed());",
    ].join('\n'),
  });
  const again = await tasksFrom(later, { out, gateShare: 0, test: 'node --test cart.test.js' });
  expect((await firstTaskOf(again.gate)).task.id).toBe('lib/cart.js:sum');
  expect((await firstTaskOf(again.train)).task.id).toBe('lib/cart.js:fresh');
});

it('draws a side by name alone, and gives none to a function that has been on both', async () => {
  const open = () => Sides.open(join(scratchFolder(), 'none.json'), 0.5);
  const [first, second] = [await open(), await open()];
  const names = Array.from({ length: 40 }, (_, at) => `f${at}`);
  const sides = names.map((name) => first.assign({ name, fingerprint: name }));
  expect(names.map((name) => second.assign({ name, fingerprint: `edited ${name}` }))).toEqual(
    sides,
  );
  const [name, fingerprint] = [names[sides.indexOf('gate')]!, names[sides.indexOf('train')]!];
  expect(first.assign({ name, fingerprint })).toBeNull();
});

it('says what is wrong with an order, and leaves nothing behind', async () => {
  const [root, out] = [repositoryOf(SHOP), scratchFolder()];
  await expect(tasksFrom(root, { out: join(root, 'tasks') })).rejects.toThrow(
    'outside the repository',
  );
  await expect(tasksFrom(root, { out: process.execPath })).rejects.toThrow('must be a folder');
  await expect(tasksFrom(root, { only: ['../a'] })).rejects.toThrow(
    '--only: the repository has no ../a',
  );
  await expect(tasksFrom(root, { out, test: 'echo fine' })).rejects.toThrow(
    /reported no test[^]*fine/,
  );
  await expect(tasksFrom(repositoryOf({ ...SHOP, '.git/HEAD': '' }))).rejects.toThrow(
    /git cannot say which files .* ignores: not a git repository/,
  );
  expect([existsSync(join(root, 'tasks')), readdirSync(join(out, 'snapshots'))]).toEqual([
    false,
    [],
  ]);
});
