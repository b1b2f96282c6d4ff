import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from '@jest/globals';
import { ScratchRepository } from '../../../test/git.js';
import { fileSaver, ndjson, readImportWith } from '../../../test/importing.js';
import { scratchFolder } from '../../../test/scratch.js';
import { keyOf } from '../../episodes/episode.js';
import { packagePath } from '../../package/paths.js';
import { Git } from './git.js';
import { needing } from '../../../test/programs.js';

const day = (n: number) => Date.UTC(2025, 0, n);
/** Lines of one word each, all of one length, so that a share of them is a share of the text. */
const words = (...names: string[]) => names.map((name) => `${name.repeat(6)}\n`).join('');
const OLD = words('a', 'b', 'c', 'd');
const NEW = words('a', 'b', 'w', 'x', 'y', 'z', 'c', 'd');
const HALF = words('a', 'b', 'w', 'x', 'c', 'd');

const lines = (mark: string, text: string) => text.replace(/^(?=.)/gm, mark);
const update = (path: string, context: string, added: string, removed = '') =>
  `*** Update File: ${path}\n@@\n${lines(' ', context)}${lines('-', removed)}${lines('+', added)}`;
const add = (path: string, text: string) => `*** Add File: ${path}\n${lines('+', text)}`;
/** Turns OLD into NEW. */
const insert = (path: string) => update(path, words('b'), words('w', 'x', 'y', 'z'));

const save = fileSaver();
let repository: ScratchRepository;
beforeEach(() => {
  repository = new ScratchRepository();
});

/** A Codex rollout of the 20th, with a turn for each patch. It records no file whole. */
function rollout(cwd: string, ...patches: string[]): string {
  const turns = patches.flatMap((input) => [
    { type: 'message', role: 'user', content: 'go on' },
    { type: 'custom_tool_call', call_id: 'c', name: 'apply_patch', input },
    { type: 'custom_tool_call_output', call_id: 'c', output: 'Success.' },
  ]);
  const all = [
    { type: 'session_meta', payload: { id: cwd, cwd } },
    ...turns.map((payload) => ({ type: 'response_item', payload })),
  ];
  const timed = all.map((line, n) => ({ timestamp: day(20) + n, ...line }));
  return save(cwd.replace(/\W/g, '-'), ndjson(timed));
}

/** The survival of each edit, in order: null where it is unobserved. */
async function survivals(...files: string[]) {
  const { ofType } = await readImportWith({ git: await Git.open(repository.root) }, ...files);
  const checks = new Map(ofType('edit_check').map((check) => [check.edit_id, check.survival]));
  return ofType('edit').map(({ id }) => checks.get(id) ?? null);
}

needing('git').describe('persistence in a repository', () => {
  it.each<[string, string | null, number]>([
    ['kept', NEW, 1],
    ['reformatted', NEW.replaceAll('\n', '  \r\n'), 1],
    ['half kept', HALF, 0.5],
    ['reverted', OLD, 0],
    ['deleted with its file', null, 0],
  ])('measures an edit that was %s, whether or not that is committed', async (_name, now, kept) => {
    repository.commit(day(1), { 'a.txt': OLD });
    const file = rollout('/home/dev/app', insert('a.txt'));
    repository.write({ 'a.txt': now });
    expect(await survivals(file)).toEqual([kept]);
    repository.commit(day(21), { 'other.md': 'x' });
    expect(await survivals(file)).toEqual([kept]);
  });

  it('does not credit an edit with a like line that was there before', async () => {
    repository.commit(day(1), { 'a.txt': words('a', 'b', 'c', 'd', 'e', 'f') });
    const file = rollout('/home/dev/app', update('a.txt', words('a', 'b'), words('e', 'f')));
    expect(await survivals(file)).toEqual([0]);
  });

  it('builds on what earlier turns wrote, though no commit holds it', async () => {
    repository.commit(day(1), { 'a.txt': OLD });
    repository.commit(day(21), { 'a.txt': HALF });
    const trim = update('a.txt', words('x'), '', words('y', 'z'));
    expect(await survivals(rollout('/home/dev/app', insert('a.txt'), trim))).toEqual([0.5, 1]);
  });

  it('follows renames, committed or not, and not a new file of the old name', async () => {
    repository.commit(day(1), { 'a.txt': OLD });
    repository.commit(day(21), { 'a.txt': NEW });
    repository.commit(day(22), { 'a.txt': null, 'src/é b.txt': NEW });
    repository.commit(day(23), { 'a.txt': 'unrelated\n', 'src/é b.txt': HALF });
    const file = rollout('/home/dev/app', insert('a.txt'));
    expect(await survivals(file)).toEqual([0.5]);
    repository.write({ 'src/é b.txt': null, 'c.txt': NEW });
    expect(await survivals(file)).toEqual([1]);
  });

  it('follows a file that was reformatted as it was renamed', async () => {
    repository.commit(day(1), { 'a.txt': OLD });
    repository.commit(day(21), { 'a.txt': null, 'b.txt': lines('\t', HALF) });
    expect(await survivals(rollout('/home/dev/app', insert('a.txt')))).toEqual([0.5]);
  });

  it('follows a new file that was given another extension before its first commit', async () => {
    repository.commit(day(21), { 'a.ts': OLD });
    expect(await survivals(rollout(repository.root, add('a.js', OLD)))).toEqual([1]);
  });

  it('measures the passages alone where they fit no version', async () => {
    repository.commit(day(21), { 'a.txt': words('b', 'q', 'w', 'x', 'r') });
    const patch = update('a.txt', words('a', 'b'), words('w', 'x', 'y', 'z'));
    expect(await survivals(rollout('/home/dev/app', patch))).toEqual([0.5]);
  });

  it('measures files that were never committed, even before a first commit', async () => {
    repository.write({ 'a.txt': words('a', 'b'), 'new.md': words('m'), '.gitignore': '.env\n' });
    const patch = add('a.txt', OLD) + add('old.md', words('m')) + add('gone.txt', words('g'));
    const file = rollout('/home/dev/app', patch + add('.env', words('e')));
    expect(await survivals(file)).toEqual([0.5, 1, 0, null]);
  });

  it.each([
    ['a subfolder', '/home/dev/app/src', 'a.txt'],
    ['a folder above', '/home/dev', 'app/src/a.txt'],
    ['Windows', 'C:\\Users\\dev\\app', 'c:\\Users\\dev\\app\\src\\a.txt'],
  ])('finds the checkout from %s', async (_name, cwd, path) => {
    repository.commit(day(1), { 'src/a.txt': OLD, 'a.txt': words('q') });
    repository.commit(day(21), { 'src/a.txt': HALF });
    expect(await survivals(rollout(cwd, insert(path)))).toEqual([0.5]);
  });

  it('finds a linked work tree inside the repository', async () => {
    repository.commit(day(21), { 'a.txt': NEW });
    const file = rollout(join(repository.root, '.worktrees/x'), insert('a.txt'));
    expect(await survivals(file)).toEqual([1]);
  });

  it("leaves unobserved another project's edits, and those outside the checkout", async () => {
    repository.commit(day(1), { 'a.txt': OLD, LICENSE: words('l') });
    const own = rollout('/home/dev/app', insert('a.txt') + add('../notes/a.txt', OLD));
    const others = ['a.txt', 'b', 'c', 'd'].map((name) => add(name, words('q'))).join('');
    const other = rollout('/home/dev/other', add('LICENSE', words('l')) + others);
    expect(await survivals(own, other)).toEqual([0, null, null, null, null, null, null]);
  });

  it("takes a folder of the repository's name for a checkout, unless its files are others", async () => {
    repository.commit(day(1), { 'a.txt': OLD });
    expect(await survivals(rollout('/home/dev/project', add('gone.txt', OLD)))).toEqual([0]);
    expect(await survivals(rollout('/home/dev/project', insert('other.txt')))).toEqual([null]);
  });

  it('lets an undo overrule the check of an earlier import', async () => {
    const options = { git: await Git.open(repository.root) };
    const file = packagePath('libs/importers/fixtures/aider.txt');
    const { conversation_id, edit_id } = (await readImportWith({}, file)).ofType('edit_check')[0]!;
    const earlier = { id: 'earlier', survival: 1, weight: 4 };
    const earlierChecks = new Map([[keyOf(conversation_id, edit_id), earlier]]);
    const began = Date.now();
    const { ofType } = await readImportWith({ ...options, earlierChecks }, file);
    expect(ofType('edit_check')[0]).toMatchObject({ edit_id, survival: 0 });
    expect(ofType('edit_check')[0]!.at).toBeGreaterThanOrEqual(began);
  });

  it('reads nothing through a link that leaves the repository, nor in .git', async () => {
    const outside = save('outside/a.txt', OLD);
    symlinkSync(outside, join(repository.root, 'file'));
    symlinkSync(join(outside, '..'), join(repository.root, 'folder'));
    const paths = ['file', 'folder/a.txt', outside, '.git/HEAD'];
    const file = rollout(repository.root, paths.map((path) => add(path, OLD)).join(''));
    expect(await survivals(file)).toEqual([null, null, null, null]);
  });

  it("measures aider's edits from its own commits, and an undone one stays lost", async () => {
    repository.commit(day(1), { 'menu.txt': 'tea\n' });
    const hash = repository.commit(day(2), { 'menu.txt': 'tea\nsoup\nrice\n' });
    repository.commit(day(3), { 'menu.txt': 'tea\ncafé\nsoup\n' });
    const history = readFileSync(packagePath('libs/importers/fixtures/aider.txt'), 'utf8');
    expect(await survivals(save('a.md', history.replace('bbbb222', hash)))).toEqual([0, 0.5]);
  });

  it('reads a bare repository at its HEAD', async () => {
    repository.commit(day(1), { 'a.txt': OLD });
    repository.commit(day(21), { 'a.txt': HALF });
    const bare = scratchFolder();
    repository.git(['clone', '--bare', '.', bare]);
    const file = rollout('/home/dev/app', insert('a.txt'));
    const { ofType } = await readImportWith({ git: await Git.open(bare) }, file);
    expect(ofType('edit_check')).toMatchObject([{ survival: 0.5 }]);
  });

  it('refuses a folder that is no repository', async () => {
    const folder = scratchFolder();
    await expect(Git.open(folder)).rejects.toThrow(`--repo ${folder}: not a git repository`);
    await expect(Git.open(join(folder, 'gone'))).rejects.toThrow('gone: no such folder');
  });
});
