import type { Git } from '../../libs/importers/repository/git.js';

export interface Commit {
  hash: string;
  at: number;
  files: ChangedFile[];
}

interface ChangedFile {
  path: string;
  /** Its name in the parent commit. */
  from: string;
  before: string | null;
  after: string | null;
  /** The lines of its diff, from the first hunk on. */
  hunks: string[];
  /** Lines, not counting those whose whitespace alone changed. */
  added: number;
}

/** A folder that is not the repository's, as on the machine of whoever wrote a transcript. */
const CWD = '/home/someone/checkout';

/** Every commit of HEAD that is no merge, with the text files that it changed. */
export async function readCommits(git: Git): Promise<Commit[]> {
  const log = await git.run('log', '--no-merges', '--reverse', '--format=%H %at', 'HEAD', '--');
  const commits: Commit[] = [];
  for (const [hash = '', seconds] of log
    .trim()
    .split('\n')
    .map((line) => line.split(' '))) {
    commits.push({ hash, at: Number(seconds) * 1000, files: await changedFiles(git, hash) });
  }
  return commits;
}

async function changedFiles(git: Git, hash: string): Promise<ChangedFile[]> {
  const show = ['diff-tree', '-r', '--root', '--no-commit-id', '-M', hash];
  const stats = await git.run(...show, '-z', '-w', '--numstat');
  const files: ChangedFile[] = [];
  // A binary file has dashes for numbers, and a renamed one has two names.
  for (const [, added, old, name] of stats.matchAll(/(\d+)\t\d+\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)) {
    const [from, path] = [old ?? name!, name!];
    const diff = (await git.run(...show, '-p', '--', from, path)).trimEnd().split('\n');
    const first = diff.findIndex((line) => line.startsWith('@@'));
    files.push({
      ...{ path, from, added: Number(added), hunks: first === -1 ? [] : diff.slice(first) },
      before: (await git.ask('cat-file', 'blob', `${hash}^:${from}`)) ?? null,
      after: (await git.ask('cat-file', 'blob', `${hash}:${path}`)) ?? null,
    });
  }
  return files;
}

/** A commit as the one turn of a transcript whose conversation is named after it. */
export const REPLAYS = { 'claude-code': asClaudeCode, codex: asCodex };

/** Claude Code records whole files, and deletes them only through a shell. */
function asClaudeCode({ hash, at, files }: Commit): object[] {
  const line = (uuid: string, rest: object): object => {
    return { uuid, sessionId: hash, cwd: CWD, timestamp: new Date(at).toISOString(), ...rest };
  };
  return files.flatMap(({ path, before, after }, index) => {
    if (after === null) return [];
    const id = `${hash}-${index}`;
    const input = { file_path: `${CWD}/${path}`, content: after };
    const use = { type: 'tool_use', id, name: 'Write', input };
    return [
      line(`${id}-call`, {
        type: 'assistant',
        message: { id: hash, model: 'replay', content: [use] },
      }),
      line(`${id}-result`, {
        type: 'user',
        message: { content: [{ type: 'tool_result', tool_use_id: id }] },
        toolUseResult: before === null ? { type: 'create' } : { originalFile: before },
      }),
    ];
  });
}

/** Codex records only the hunks, so the files must be found again in the history. */
function asCodex({ hash, at, files }: Commit): object[] {
  const sections = files.flatMap(({ path, from, before, after, hunks }) => {
    if (after === null) return [];
    if (before === null) return [`*** Add File: ${path}`, ...hunks.slice(1)];
    return [
      `*** Update File: ${from}`,
      ...(from === path ? [] : [`*** Move to: ${path}`]),
      ...hunks,
    ];
  });
  const input = ['*** Begin Patch', ...sections, '*** End Patch'].join('\n');
  return [
    ['session_meta', { id: hash, cwd: CWD }],
    ['turn_context', { model: 'replay' }],
    ['response_item', { type: 'custom_tool_call', call_id: 'c', name: 'apply_patch', input }],
    ['response_item', { type: 'custom_tool_call_output', call_id: 'c', output: 'Success.' }],
  ].map(([type, payload]) => ({ timestamp: new Date(at).toISOString(), type, payload }));
}
