import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { fileSaver, readImport, SAVED_AS } from '../../../test/importing.js';
import { packagePath } from '../../package/paths.js';
import { stepsInReply } from './edit-formats.js';

const FIXTURE = packagePath('libs/importers/fixtures/aider.txt');
const HISTORY = readFileSync(FIXTURE, 'utf8');
const save = fileSaver();
const idsIn = async (text: string) =>
  (await readImport(save('a.md', text))).events.map(({ id }) => id);

describe('an aider history', () => {
  it('gives an episode for each answered message, and a conversation for each start', async () => {
    const { ofType, problems } = await readImport(FIXTURE);
    const replies = ofType('inference');
    const distinct = (key: 'episode_id' | 'conversation_id') => new Set(replies.map((r) => r[key]));
    expect(problems).toEqual([]);
    expect(replies.map(({ checkpoint }) => checkpoint.at(-1)).join('')).toBe('aaaba');
    expect([distinct('episode_id').size, distinct('conversation_id').size]).toEqual([4, 2]);
    expect(replies[0]).toMatchObject({
      at: Date.UTC(2025, 2, 1, 10, 0, 0, 2),
      prompt_text: 'add café\nto the menu',
      completion_text: expect.stringContaining('#### The change\n\n> after the tea'),
    });
    expect(ofType('follow_up').map(({ text, interrupted }) => [text, interrupted])).toEqual([
      ['no, I meant soup', false],
      ['is it sorted?', false],
      ['never mind', true],
    ]);
    expect(ofType('tool_call').map(({ name, status }) => `${name} ${status}`)).toEqual([
      'edit ok',
      'edit invalid',
      'edit ok',
      'shell declined',
    ]);
  });

  it('counts an undone edit as lost, and any other commit as kept', async () => {
    const { ofType } = await readImport(FIXTURE);
    expect(ofType('edit_check')).toMatchObject([
      { survival: 0, weight: 'café'.length },
      { survival: 1, weight: 'soup'.length },
    ]);
    expect(ofType('feedback')).toMatchObject([{ name: 'undo', text: 'aaaa111' }]);
  });

  it('follows an aider that goes on under the heading of a second', async () => {
    const heading = '# aider chat started at 2025-03-01 10:05:00\n\n';
    const { ofType } = await readImport(
      save('a.md', HISTORY.replace('#### /undo', `${heading}$&`)),
    );
    expect(ofType('edit_check')[0]).toMatchObject({ survival: 0 });
    expect(ofType('inference')[1]).toMatchObject({ checkpoint: 'model-a' });
  });

  it.each(SAVED_AS)('reads a file with %s like the clean one', async (_name, resave) => {
    const { events } = await readImport(FIXTURE);
    expect((await readImport(save('a.md', resave(HISTORY)))).events).toEqual(events);
  });

  it('keeps its ids when blank lines are added, or its first start is cut away', async () => {
    const ids = await idsIn(HISTORY);
    const checks = (id: string) => !id.startsWith('edit_check');
    expect((await idsIn(HISTORY.replaceAll('\n', '\n\n'))).filter(checks)).toEqual(
      ids.filter(checks),
    );
    expect(await idsIn(HISTORY.slice(HISTORY.lastIndexOf('# aider chat')))).toEqual(ids.slice(-2));
  });

  it('keeps its ids as it grows, except that of a check with a new result', async () => {
    const [early, all] = [await idsIn(HISTORY.split('#### /undo')[0]!), await idsIn(HISTORY)];
    expect(early.filter((id) => !all.includes(id))).toEqual([expect.stringMatching(/^edit_check/)]);
  });

  it.each([' ', '  ', ' \t'])(
    'reads a file with %j after every line like the clean one',
    async (end) => {
      const { events } = await readImport(FIXTURE);
      expect((await readImport(save('a.md', HISTORY.replace(/$/gm, end)))).events).toEqual(events);
    },
  );

  it('tells output and headings by the blank lines, where trailing spaces were stripped', async () => {
    const lines = [
      ...['', '# aider chat started at 2025-05-01 10:00:00', '', '#### /run pytest'],
      ...['> collected 1 item', 'def test():', '>   assert f()', '', 'a.py:2: failed'],
      ...['', '#### why?', '', 'No idea.', '', '> Tokens: 1 sent', '', '#### think'],
      ...['', 'Well:', '', '#### Cause', '', 'A typo.', '', '', '#### thanks'],
    ];
    const { ofType } = await readImport(save('a.md', HISTORY + lines.join('\n')));
    expect(ofType('inference').slice(5)).toMatchObject([
      { prompt_text: 'why?', completion_text: 'No idea.' },
      { prompt_text: 'think', completion_text: 'Well:\n\n#### Cause\n\nA typo.' },
    ]);
    expect(ofType('follow_up').at(-1)).toMatchObject({ text: 'thanks' });
  });

  it('loses no edit when trailing spaces were stripped', async () => {
    const { ofType } = await readImport(save('a.md', HISTORY.replace(/ +$/gm, '')));
    expect(ofType('edit_check').map(({ survival }) => survival)).toEqual([0, 1]);
  });
});

describe('edit formats', () => {
  const block = (from: string, to: string) =>
    `<<<<<<< SEARCH\n${from}\n=======\n${to}\n>>>>>>> REPLACE`;
  const fenced = (...lines: string[]) => ['```js', ...lines, '```'].join('\n');
  const step = { from: 'one\n', to: 'two\n' };

  it.each<[string, string[], object[]]>([
    [
      'diff',
      ['b.js', fenced(block('x', 'y')), '**src/a.js**', fenced(block('one', 'two'))],
      [step],
    ],
    [
      'diff, named once',
      ['a.js', fenced(block('one', 'two')), 'And then:', fenced(block('one', 'two'))],
      [step, step],
    ],
    [
      'diff-fenced',
      [fenced('src/a.js', block('one', 'two')), fenced('b.js', block('x', 'y'))],
      [step],
    ],
    [
      'udiff',
      [fenced('--- src/a.js', '+++ src/a.js', '@@ ... @@', '-one', '+two', '--- b', '+++ b', '+x')],
      [step],
    ],
    ['patch', ['*** Begin Patch', '*** Update File: src/a.js', '@@', '-one', '+two'], [step]],
    ['whole', ['src/a.js', fenced('two'), 'b.js', fenced('y')], [{ whole: 'two\n' }]],
  ])('reads %s', (_name, lines, steps) => {
    expect(stepsInReply(lines.join('\n'), 'src/a.js')).toEqual(steps);
  });
});

const data = process.env.ONPOLICY_TEST_DATA;

(data ? it : it.skip)('gives the published counts of the public history', async () => {
  const { ofType, problems } = await readImport(join(data!, 'transcripts/aider'));
  expect(problems).toEqual([]);
  expect(ofType('edit')).toHaveLength(138);
  expect(ofType('feedback')).toHaveLength(43);
  expect(ofType('tool_call').filter(({ status }) => status === 'invalid')).toHaveLength(27);
});
