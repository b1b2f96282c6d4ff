import { isObject } from '../../events/conform.js';
import type { ToolCall } from '../../records/types.js';
import { jsonOf } from '../../text/json.js';
import { readHunks, readPatch } from '../turns/patches.js';
import type { FileChange } from '../turns/turn.js';
import type { PatchEnd } from './lines.js';

// These hold only at the start of an output: a command's own output may quote any of them.
const DECLINED = /^((exec command|patch) )?rejected by user|^user (rejected|cancelled) MCP tool/;
const INVALID =
  /^(apply_patch (verification failed|handler received)|failed to parse function arguments|unsupported (custom tool )?call|invalid (patch|hunk))/i;
const FAILED =
  /^((Wall time: .*\n)?aborted|execution error|failed |\w+ failed|patch rejected|Script failed)/;
const EXIT_CODE =
  /^(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:|Process exited with code) (-?\d+)/;

/** A rollout does not record whether a call succeeded, so its output's wording decides. */
export function classifyOutput(output: string): { status: ToolCall['status']; text: string } {
  const wrapped = parseObject(output);
  const metadata = isObject(wrapped?.metadata) ? wrapped.metadata : {};
  const text = typeof wrapped?.output === 'string' ? wrapped.output : output;
  const code = Number(metadata.exit_code ?? EXIT_CODE.exec(text)?.[1]);
  if (code === 0) return { status: 'ok', text: '' };
  if (DECLINED.test(text)) return { status: 'declined', text };
  if (INVALID.test(text)) return { status: 'invalid', text };
  return !Number.isNaN(code) || FAILED.test(text)
    ? { status: 'failed', text }
    : { status: 'ok', text: '' };
}

const THROUGH_SHELL = /^(?:cd\s+["']?(.+?)["']?\s*&&\s*)?apply_?patch\b/;

/** The patch of an `apply_patch` call or command, and the folder that its paths start from. */
export function patchIn(
  name: string,
  input: unknown,
): { files: Map<string, FileChange>; folders: string[] } | undefined {
  const args = isObject(input) ? input : parseObject(input);
  const words = [args ? (args.input ?? args.command ?? args.cmd) : input].flat().map(String);
  const command = words.map((word) => THROUGH_SHELL.exec(word.trimStart())).find(Boolean);
  if (name !== 'apply_patch' && !command) return undefined;
  const folders = [args?.workdir, args?.working_directory, command?.[1]];
  return {
    files: readPatch(words.join('\n')),
    folders: folders.filter((folder) => typeof folder === 'string'),
  };
}

/** The files that Codex itself reports as patched. */
export function changesIn({ changes }: PatchEnd): Map<string, FileChange> {
  return new Map(
    Object.entries(changes).map(([path, change]): [string, FileChange] => {
      const { type, content, unified_diff = '', move_path } = change;
      if (type === 'delete')
        return [path, { before: content, after: null, steps: [{ whole: null }] }];
      if (content !== undefined) return [path, { after: content, steps: [{ whole: content }] }];
      const hunks = unified_diff
        .slice(unified_diff.indexOf('@@'))
        .replace(/\n+(Moved to: .*)?$/, '');
      return [move_path ?? path, { steps: readHunks(hunks.split('\n')) }];
    }),
  );
}

function parseObject(text: unknown): Record<string, unknown> | undefined {
  const value = typeof text === 'string' ? jsonOf(text) : undefined;
  return isObject(value) ? value : undefined;
}
