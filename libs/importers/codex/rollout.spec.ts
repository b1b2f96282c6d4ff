import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { fileSaver, ndjson, readImport, SAVED_AS } from '../../../test/importing.js';
import { packagePath } from '../../package/paths.js';
import { classifyOutput, patchIn } from './tools.js';

const FIXTURE = packagePath('libs/importers/fixtures/rollout.jsonl');
const ROLLOUT = readFileSync(FIXTURE, 'utf8');
const save = fileSaver();

const line = (type: string, payload: object) => ({ timestamp: '2025-10-02T10:00Z', type, payload });
const message = (role: string, text: string) => ({ type: 'message', role, content: [{ text }] });
const said = (role: string, text: string) => line('response_item', message(role, text));

describe('a Codex rollout', () => {
  it('gives replies, calls, edits and follow-ups', async () => {
    const { ofType, problems } = await readImport(FIXTURE);
    expect(problems).toEqual([]);
    expect(ofType('close')).toHaveLength(3);
    expect(ofType('inference')).toHaveLength(6);
    expect(ofType('inference')[0]).toMatchObject({
      conversation_id: 'thread-1',
      checkpoint: 'model-c',
      at: Date.UTC(2025, 9, 1, 10, 0, 5),
      attributes: { importer: 'codex', cwd: '/app', git_branch: 'main' },
    });
    const prompts = ofType('inference').flatMap(({ prompt_text }) => prompt_text ?? []);
    expect(prompts).toEqual([expect.any(String), 'no, drop the prices', 'use a patch']);
    expect(
      ofType('tool_call')
        .map(({ status }) => status)
        .join(),
    ).toBe('invalid,ok,declined,ok');
    expect(
      ofType('edit')
        .map(({ path }) => path)
        .join(),
    ).toBe('/app/menu.txt,/app/prices.txt,/app/prices.txt');
    expect(ofType('follow_up')).toMatchObject([
      { text: 'no, drop the prices', previous_reply: 'Added both.', interrupted: false },
      { text: 'use a patch', interrupted: true },
    ]);
  });

  it.each(SAVED_AS)('reads a file with %s like the clean one', async (_name, resave) => {
    const { events } = await readImport(FIXTURE);
    expect(await readImport(save('a', resave(ROLLOUT)))).toMatchObject({ events, problems: [] });
  });

  it('counts once the turns that a fork repeats', async () => {
    const fork =
      ndjson([line('session_meta', { id: 'thread-2', forked_from_id: 'thread-1' })]) +
      ROLLOUT.replaceAll('2025-10-01', '2025-10-02') +
      ndjson([said('user', 'thanks'), said('assistant', 'Welcome.')]);
    const { ofType } = await readImport(FIXTURE, save('fork', fork));
    expect([ofType('close').length, ofType('edit').length]).toEqual([4, 3]);
    expect(ofType('follow_up').at(-1)).toMatchObject({ text: 'thanks' });
  });

  it('reads the first rollouts, which had no envelopes', async () => {
    const header = { id: 'old', timestamp: '2025-07-01T00:00Z', instructions: null };
    const request = '# Context from my IDE setup:\n## Open tabs:\n## My request for Codex:\nwhy?';
    const items = [message('user', 'hi'), message('assistant', 'Hi.'), message('user', request)];
    const { events } = await readImport(
      save('a', ndjson([header, { record_type: 'state' }, ...items])),
    );
    expect(events).toMatchObject([
      { conversation_id: 'old', at: Date.UTC(2025, 6), completion_text: 'Hi.' },
      { text: 'why?' },
      { type: 'close' },
    ]);
  });

  it("takes no follow-up from a subagent's prompts", async () => {
    const meta = line('session_meta', { id: 's', source: { subagent: 'review' } });
    const file = save('a', ndjson([meta, said('assistant', 'Done.'), said('user', 'again')]));
    const { events } = await readImport(file);
    expect(events).toMatchObject([{ attributes: { subagent: 's' } }, { type: 'close' }]);
  });

  it.each([
    (changes: object) => ({ type: 'patch_apply_end', call_id: 'c', success: true, changes }),
    (changes: object) => ({
      type: 'item_completed',
      item: { type: 'FileChange', id: 'c', status: 'completed', changes },
    }),
  ])('counts a reported patch once, with or without a call of its own', async (reported) => {
    const input = '*** Begin Patch\n*** Add File: /a\n+x\n*** End Patch';
    const call = { type: 'custom_tool_call', call_id: 'c', name: 'apply_patch', input };
    const output = { type: 'custom_tool_call_output', call_id: 'c', output: 'Success.' };
    const end = line('event_msg', reported({ '/a': { type: 'add', content: 'x\n' } }));
    for (const lines of [
      [line('response_item', call), end, line('response_item', output)],
      [said('assistant', 'Patching.'), end],
    ]) {
      const { ofType } = await readImport(save('a', ndjson(lines)));
      expect(ofType('tool_call')).toMatchObject([{ name: 'apply_patch', status: 'ok' }]);
      expect(ofType('edit')).toMatchObject([{ path: '/a' }]);
    }
  });
});

describe('tools', () => {
  it.each([
    ['{"output":"2 failed","metadata":{"exit_code":1}}', 'failed'],
    ['{"output":"unsupported call: x","metadata":{"exit_code":0}}', 'ok'],
    ['Exit code: 2\nWall time: 1 seconds\nOutput:\n', 'failed'],
    ['Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 1\nOutput:\n', 'failed'],
    ['Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\nExit code: 1', 'ok'],
    ['Wall time: 1.0 seconds\naborted by user', 'failed'],
    ['patch rejected by user', 'declined'],
    ['patch rejected: writing outside of the project', 'failed'],
    ['failed to parse function arguments: missing field `command`', 'invalid'],
    ['unsupported custom tool call: fly', 'invalid'],
    ['Plan updated', 'ok'],
  ])('%j is %s', (output, status) => {
    expect(classifyOutput(output).status).toBe(status);
  });

  const patch =
    '*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ f\n x\n-y\n+z\n*** End Patch';
  const files = new Map([['b', { steps: [{ from: 'x\ny\n', to: 'x\nz\n' }] }]]);

  it.each<[string, object, string[]]>([
    ['apply_patch', { input: patch }, []],
    ['shell', { command: ['apply_patch', patch], workdir: '/w' }, ['/w']],
    [
      'shell',
      { command: ['bash', '-lc', `cd web && apply_patch <<'EOF'\n${patch}\nEOF`] },
      ['web'],
    ],
    ['exec_command', { cmd: `apply_patch <<'EOF'\n${patch}\nEOF` }, []],
  ])('finds the patch in a call of %s', (name, input, folders) => {
    expect(patchIn(name, JSON.stringify(input))).toEqual({ files, folders });
  });

  it('finds none in a command that only prints one', () => {
    expect(patchIn('shell', { command: ['echo', patch] })).toBeUndefined();
  });
});

const data = process.env.ONPOLICY_TEST_DATA;

(data ? it : it.skip)('reads every shape of the public rollouts', async () => {
  const { ofType, problems } = await readImport(join(data!, 'transcripts/codex'));
  expect(problems).toEqual([]);
  expect(ofType('follow_up').map(({ text }) => text)).toContain('Step 5');
  expect(ofType('edit')).toMatchObject([{ path: '/tmp/repo/a.txt' }]);
});
