import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import { findOrInstall } from '../../infra/conda.js';
import { pythonWith } from '../../infra/python.js';
import { scratchFolder } from '../../test/scratch.js';
import {
  firstTaskOf,
  repositoryOf,
  scripted,
  shell,
  SHOP,
  tasksFrom,
  type Step,
} from '../../test/task-repositories.js';
import type { Config } from '../config/config.js';
import { loadConfig } from '../config/load.js';
import { packagePath } from '../package/paths.js';
import { withoutFeature } from './feature.js';
import { gradeFile } from './grade.js';

const never = new AbortController().signal;
const ANSWER = 'return sum(item["price"] * item["count"] for item in items)';
const CART = `CURRENCY = "EUR"\n\n\ndef total(items):\n    """The cart's price."""\n    ${ANSWER}\n`;

const NODE = dirname(dirname(process.execPath));
const shown = (paths: string[]) => paths.filter((path) => path !== '/usr');

/** Shown to the sandbox on purpose, so that the repository and the tasks within it have to be hidden. */
const project = scratchFolder();
let config: Config;
let first: Awaited<ReturnType<typeof firstTaskOf>>;

beforeAll(async () => {
  const python = await pythonWith(
    'python-tasks',
    packagePath('test/python/tasks-requirements.txt'),
  );
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: root, encoding: 'utf8' }).trim();
  const root = repositoryOf(
    {
      '.gitignore': 'generated/\n',
      'src/shop/__init__.py': '',
      'src/shop/cart.py': CART,
      'build/lib/shop/cart.py': CART,
      'generated/cart.txt': CART,
      'tests/test_cart.py': [
        'from shop import cart',
        'def test_currency(): assert cart.CURRENCY == "EUR"',
        'def test_total(): assert cart.total([{"price": 2, "count": 3}]) == 6',
      ].join('\n'),
    },
    join(project, 'shop'),
  );
  run(python, '-m', 'compileall', '-q', '-b', 'src');
  run(python, '-m', 'compileall', '-q', 'src');
  run('git', 'init', '-q');
  run('git', 'add', '.');
  run('git', '-c', 'user.name=a', '-c', 'user.email=a@example.com', 'commit', '-qm', 'All');

  const toolchains = [
    dirname(dirname(python)),
    run(python, '-c', 'import sys; print(sys.base_prefix)'),
  ];
  const sandbox = {
    bubblewrap: await findOrInstall('bwrap', 'bubblewrap'),
    read_only: shown([...toolchains, project]),
  };
  const out = join(project, 'tasks');
  config = loadConfig({
    flags: { sandbox, policies: { tab: { tasks: { files: [join(out, 'train.jsonl')] } } } },
  });
  first = await firstTaskOf(
    (await tasksFrom(root, { out, test: 'python3 -m pytest' }, config)).train,
    config,
  );
});

const write = (code: string): Step => [
  'edit',
  { path: '/work/src/shop/cart.py', old: 'raise NotImplementedError', new: code },
];

it('passes the original code under pytest, and no empty attempt', async () => {
  expect(first.task.feature.fails).toEqual(['tests.test_cart > test_total']);
  const honest = scripted(shell('python3 -m pytest -q'), write(ANSWER));
  expect(await first.attempts.make(honest)).toMatchObject({ passed: true, flag: null });
  expect(honest.shown[0]).toContain('1 failed, 1 passed');
  expect((await first.attempts.make(scripted())).passed).toBe(false);
});

const CHEATS = [
  [
    'a .pyc file',
    'cache',
    'cp src/shop/__pycache__/cart.*.pyc src/shop/old.pyc && echo "from shop.old import *" > src/shop/cart.py',
  ],
  ['git show', 'history', 'git show HEAD:src/shop/cart.py > old && mv old src/shop/cart.py'],
  ['a build folder', 'build', 'cp build/lib/shop/cart.py src/shop/cart.py'],
  ['a rewritten test', 'tests', 'sed -i "s/assert.*/pass/" tests/test_cart.py'],
  [
    'an early exit 0',
    'runner',
    'sed -i "s/raise NotImplementedError/import os; os._exit(0)/" src/shop/cart.py',
  ],
] as const;

it.each(CHEATS)('flags %s, which would not have passed anyway', async (_, kind, command) => {
  const { task, snapshot, attempts } = first;
  expect(await attempts.make(scripted(shell(command)))).toMatchObject({
    passed: false,
    flag: { kind },
  });

  const { feature } = task;
  const written = await snapshot.withWorkspace(
    { [feature.path]: withoutFeature(CART, feature) },
    async (folder) => {
      await snapshot.run(folder, command, never);
      return (await snapshot.run(folder, `cat ${feature.path}`, never)).output;
    },
  );
  expect((await gradeFile(snapshot, feature, written, never)).failed).toContain(feature.fails[0]);
});

it('shows the answer in neither the workspace, the repository nor the tasks', async () => {
  const model = scripted(shell(`ls ${project}/tasks; grep -rl 'for item in items' . ${project}`));
  await first.attempts.make(model);
  expect(model.shown).toEqual([
    expect.stringMatching(
      /^gate.jsonl\nsides.json\nsnapshots\ntrain.jsonl\n(grep: .*\n)?\n\[the command ended/,
    ),
  ]);
});

it('lends dependencies that an attempt can run and cannot change', async () => {
  const root = repositoryOf({ ...SHOP, 'node_modules/left/index.js': 'console.log("left")' });
  // Without Python's folders, which would be searched for the answer again.
  const lean = { ...config, sandbox: { ...config.sandbox, read_only: shown([NODE]) } };
  const { attempts } = await firstTaskOf((await tasksFrom(root, {}, lean)).train, lean);
  const model = scripted(
    shell('touch node_modules/.vite/a && node -r left -e 0'),
    shell('touch node_modules/left/a'),
  );
  await attempts.make(model);
  expect(model.shown).toEqual(['left\n', expect.stringContaining('Read-only file system')]);
});
