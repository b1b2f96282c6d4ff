import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, describe, expect, it, jest } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { EDIT_DEFAULTS, EditTracker, type EditOptions } from './edit-tracker.js';
import type { Emitter } from './emitter.js';
import { Episode } from './episode.js';
import { needing } from '../../test/programs.js';

const BEFORE = 'first line\n';
const HALF = `${BEFORE}alpha one\n`;
const AFTER = `${HALF}gamma two\n`;

let folder: string;
let path: string;
let events: Record<string, unknown>[];
let errors: string[];
let tracker: EditTracker;

/** A tracker, and a maker of episodes whose events are collected. */
function track(options: Partial<EditOptions> = {}): () => Episode {
  tracker = new EditTracker({ ...EDIT_DEFAULTS, delaysMs: [], ...options }, ({ message }) =>
    errors.push(message),
  );
  const emit = (event: Record<string, unknown>) => `id-${events.push(event)}`;
  return () => new Episode({}, { emit } as unknown as Emitter, tracker);
}

function edit(episode: Episode, before: string | null = BEFORE, after = AFTER): void {
  writeFileSync(path, after);
  episode.edit({ path, before, after });
}

const checks = () => events.filter(({ type }) => type === 'edit_check');

async function survival(): Promise<unknown> {
  await tracker.checkAll();
  return checks().at(-1)?.survival;
}

beforeEach(() => {
  folder = scratchFolder();
  path = join(folder, 'secret.txt');
  [events, errors] = [[], []];
});
afterEach(async () => {
  jest.useRealTimers();
  tracker.finish();
  await tracker.idle();
});

describe('the edit tracker', () => {
  it('sends the three texts when told to, but only of code, and never of a private episode', async () => {
    const episode = track({ sendTexts: true })();
    edit(episode);
    path = join(folder, 'cart.py');
    edit(episode);
    const emit = (event: Record<string, unknown>) => `id-${events.push(event)}`;
    edit(new Episode({ private: true }, { emit } as unknown as Emitter, tracker));
    writeFileSync(path, HALF);
    await tracker.checkAll();
    expect(checks().map(({ before, after, current }) => [before, after, current])).toEqual([
      [undefined, undefined, undefined],
      [BEFORE, AFTER, HALF],
      [undefined, undefined, undefined],
    ]);
  });

  it("checks a turn's edits to a file as one, and sends neither its name nor its text", async () => {
    const episode = track()();
    edit(episode, BEFORE, `${BEFORE}a draft\n`);
    edit(episode, `${BEFORE}a draft\n`, AFTER);
    writeFileSync(path, HALF);
    await tracker.checkAll();
    const ids = { conversation_id: episode.episode_id, episode_id: episode.episode_id };
    expect(events).toEqual([
      { type: 'edit', ...ids, path: '*.txt' },
      { type: 'edit', ...ids, path: '*.txt' },
      { type: 'edit_check', ...ids, edit_id: 'id-1', survival: 0.5, weight: 16 },
    ]);
  });

  it('keeps the edits of two turns apart', async () => {
    const turn = track();
    edit(turn());
    edit(turn(), AFTER, BEFORE);
    await tracker.checkAll();
    expect(checks()).toMatchObject([
      { edit_id: 'id-1', survival: 0 },
      { edit_id: 'id-2', survival: 1 },
    ]);
  });

  it('takes nothing from a turn that a later one builds on', async () => {
    const turn = track();
    edit(turn());
    edit(turn(), AFTER, AFTER.replace('one', 'one and more'));
    await tracker.checkAll();
    expect(checks().map(({ survival }) => survival)).toEqual([1, 1]);
  });

  it('counts a revert that comes before the first check', async () => {
    edit(track()());
    writeFileSync(path, BEFORE);
    expect(await survival()).toBe(0);
  });

  it('waits for an edit that is reported before it is written', async () => {
    writeFileSync(path, BEFORE);
    track()().edit({ path, before: BEFORE, after: AFTER });
    expect(await survival()).toBeUndefined();
    writeFileSync(path, AFTER);
    expect(await survival()).toBe(1);
    writeFileSync(path, BEFORE);
    expect([await survival(), errors]).toEqual([0, []]);
  });

  it.each(['secret.txt', 'elsewhere.txt'])(
    'says that %s never held the edit, and blames no user',
    async (name) => {
      writeFileSync(path, BEFORE);
      const episode = track()();
      episode.edit({ path: join(folder, name), before: BEFORE, after: AFTER });
      episode.close();
      await tracker.idle();
      expect(events.map(({ type }) => type)).toEqual(['edit', 'close']);
      expect(errors).toEqual([expect.stringContaining(`${name} was not checked: it never held`)]);
    },
  );

  it("checks at each delay from the turn's last change, and then forgets the edit", async () => {
    jest.useFakeTimers({ doNotFake: ['setImmediate'] });
    const episode = track({ delaysMs: [10, 30] })();
    const countAfter = async (ms: number) => {
      jest.advanceTimersByTime(ms);
      await tracker.idle();
      return checks().length;
    };
    edit(episode, BEFORE, HALF);
    expect(await countAfter(9)).toBe(0);
    edit(episode, HALF, AFTER);
    for (const [ms, count] of [
      [9, 0],
      [1, 1],
      [19, 1],
      [1, 2],
    ] as const) {
      expect(await countAfter(ms)).toBe(count);
    }
    await tracker.checkAll();
    expect(checks()).toHaveLength(2);
  });

  it('checks a last time before its episode closes', async () => {
    const episode = track()();
    edit(episode);
    episode.close();
    await tracker.checkAll();
    expect(events.map(({ type }) => type)).toEqual(['edit', 'edit_check', 'close']);
  });

  it("prefers an editor's buffer to the disk", async () => {
    let buffer: string | null | undefined = HALF;
    edit(track({ readText: () => Promise.resolve(buffer) })());
    expect(await survival()).toBe(0.5);
    buffer = null;
    expect(await survival()).toBe(0);
    buffer = undefined;
    expect(await survival()).toBe(1);
  });

  it('reads a file that was saved again as UTF-16 with CRLF', async () => {
    edit(track()());
    writeFileSync(path, `\uFEFF${AFTER.replaceAll('\n', '\r\n')}`, 'utf16le');
    expect(await survival()).toBe(1);
  });

  it('counts a deleted file as lost, and an unreadable one as unknown', async () => {
    edit(track({ maxFileBytes: 100 })(), null);
    writeFileSync(path, 'x'.repeat(101));
    expect(await survival()).toBeUndefined();
    rmSync(path);
    mkdirSync(path);
    expect(await survival()).toBeUndefined();
    expect(errors).toEqual([
      `${path} was not checked: it is over 100 bytes (maxFileBytes)`,
      `${path} was not checked: it is not a regular file`,
    ]);
    rmSync(folder, { recursive: true });
    expect(await survival()).toBe(0);
  });

  it('throws nothing for a missing text, or a readText that throws', async () => {
    const episode = track({ readText: () => JSON.parse('{') as string })();
    episode.edit({ path, after: AFTER } as never);
    edit(episode);
    expect(await survival()).toBeUndefined();
    expect(errors).toEqual([
      expect.stringContaining('must be a string'),
      expect.stringContaining('JSON'),
    ]);
  });

  it.each([{ maxEdits: 2 }, { maxBytes: 100 }])(
    'lets the oldest edit go past %j',
    async (bound) => {
      const turn = track(bound);
      for (let count = 0; count < 3; count++) edit(turn());
      await tracker.checkAll();
      expect(checks().map(({ edit_id }) => edit_id)).toEqual(['id-2', 'id-3']);
      expect(errors).toEqual([expect.stringContaining('newer edits need its room')]);
    },
  );
});

needing('git').describe('the edit tracker in a git repository', () => {
  const identity = { NAME: 'test', EMAIL: 'test@example.com' };
  const env = {
    ...{ PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' },
    ...Object.fromEntries(
      Object.entries(identity).flatMap(([key, value]) => [
        [`GIT_AUTHOR_${key}`, value],
        [`GIT_COMMITTER_${key}`, value],
      ]),
    ),
  };
  const sh = (script: string) =>
    execFileSync('bash', ['-ec', script], { cwd: folder, env, stdio: 'pipe' });
  const COMMIT = 'git commit -am change';
  const REVERT = `printf '${BEFORE}' > secret.txt`;

  /** `main` and `other` are different commits, with the same text in the file. */
  const original = scratchFolder();
  beforeAll(() => {
    folder = original;
    sh(`git init -b main --template=; git config maintenance.auto false
      ${REVERT}; git add .; git commit -m one
      git switch -c other; touch more; git add .; git commit -m two; git switch main`);
  });
  beforeEach(() => cpSync(original, folder, { recursive: true }));

  /** Each step is a script, and the survival that is sent after it. */
  async function expectSteps(steps: Record<string, number>): Promise<void> {
    edit(track()());
    for (const [script, expected] of Object.entries(steps)) {
      sh(script);
      expect([script, await survival()]).toEqual([script, expected]);
    }
    expect(errors).toEqual([]);
  }

  it.each<[string, Record<string, number>]>([
    ['a commit, and then a revert', { [COMMIT]: 1, 'git revert --no-edit HEAD': 0 }],
    ['a reset', { 'git reset --hard': 0 }],
    ['a checkout of the file', { 'git checkout -- secret.txt': 0 }],
    ['a new branch, and a revert on it', { [`git switch -c new; ${COMMIT}; ${REVERT}`]: 0 }],
    ['a renamed branch', { [`git branch -m trunk; ${REVERT}`]: 0 }],
    [
      'a switch away and back',
      { [`${COMMIT}; git switch other`]: 1, 'git switch main': 1, [REVERT]: 0 },
    ],
    ['a switch that the edit comes along on', { 'git switch other': 1, [REVERT]: 0 }],
    [
      'a commit on a new branch that is then left',
      { [`git switch -c new; ${COMMIT}; git switch main`]: 1 },
    ],
    [
      'a commit on another branch that is then left',
      { [`git switch other; ${COMMIT}; git switch main`]: 1 },
    ],
    [
      'a switch after half was reverted',
      { 'sed -i.old /gamma/d secret.txt': 0.5, [`${COMMIT}; git switch other`]: 0.5 },
    ],
    ['a look at an old commit', { [`${COMMIT}; git switch --detach HEAD~`]: 1 }],
    ['a commit on a detached head', { [`git switch --detach; ${COMMIT}; ${REVERT}`]: 0 }],
    ['an orphan branch', { [`${COMMIT}; git switch --orphan empty`]: 1 }],
    ['a stash', { 'git stash': 1, 'git switch other': 1, 'git stash pop': 1, [REVERT]: 0 }],
    ['a stash that is dropped', { 'git stash': 1, 'git stash drop': 0 }],
    [
      'a rebase that stops before the edit',
      {
        [`${COMMIT}; git -c sequence.editor='sed -i.old 1ibreak' rebase -i other`]: 1,
        'git rebase --continue': 1,
        [REVERT]: 0,
      },
    ],
    [
      'a switch with no reflog',
      {
        [`rm -r .git/logs; git config core.logAllRefUpdates false; ${COMMIT}; git switch other`]: 1,
      },
    ],
  ])('follows %s', (_, steps) => expectSteps(steps));

  it("follows a linked work tree's own HEAD", async () => {
    const linked = join(scratchFolder(), 'linked');
    sh(`git worktree add -b linked ${linked}`);
    const main = folder;
    [folder, path] = [linked, join(linked, 'secret.txt')];
    await expectSteps({
      [`${COMMIT}; git switch other`]: 1,
      'git switch linked': 1,
      [`git -C ${main} switch other; sed -i.old /gamma/d secret.txt`]: 0.5,
      [`git -C ${main} worktree remove --force ${linked}`]: 0.5,
    });
  });
});
