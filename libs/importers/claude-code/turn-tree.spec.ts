import { describe, expect, it } from '@jest/globals';
import { parseEvent, type UsageEvent } from '../../events/input.js';
import { toEpisode } from '../turns/episode.js';
import { parseLine } from './lines.js';
import { TurnTree } from './turn-tree.js';

type Draft = Record<string, unknown>;

const user = (content: unknown, more?: Draft): Draft => ({
  type: 'user',
  message: { content },
  ...more,
});
const assistant = (id: string, block: Draft, model = 'model-a'): Draft => ({
  type: 'assistant',
  message: { id, model, content: [block] },
});
const says = (id: string, more?: Draft): Draft => ({
  ...assistant(id, { type: 'text', text: `said ${id}` }),
  ...more,
});
const calls = (reply: string, id: string, name: string, input: Draft = {}): Draft =>
  assistant(reply, { type: 'tool_use', id, name, input });
const succeeds = (id: string, toolUseResult?: Draft): Draft =>
  user([{ type: 'tool_result', tool_use_id: id, content: 'done' }], { toolUseResult });
const fails = (id: string, content: unknown, more?: Draft): Draft =>
  user([{ type: 'tool_result', tool_use_id: id, content, is_error: true }], more);

const DECLINED = "The user doesn't want to proceed with this tool use.";

/** Line n has the id `un`, and is the child of the line above unless it says otherwise. */
function eventsOf<T extends UsageEvent['type']>(type: T, ...drafts: Draft[]) {
  const tree = new TurnTree();
  drafts.forEach((draft, n) => {
    const parentUuid = n === 0 ? null : `u${n - 1}`;
    const line = parseLine({ uuid: `u${n}`, parentUuid, timestamp: 1e12 + n, ...draft });
    if (line.type === 'unreadable' || line.type === 'other') throw new Error(`bad draft ${n}`);
    tree.add(line);
  });
  const events = tree.turns.flatMap((turn) => toEpisode(turn)).map((e) => parseEvent(e));
  return events.filter((event): event is Extract<UsageEvent, { type: T }> => event.type === type);
}

const followUps = (...drafts: Draft[]) =>
  eventsOf('follow_up', ...drafts).map(({ episode_id, text }) => `${episode_id}: ${text}`);
const places = (...drafts: Draft[]) =>
  eventsOf('inference', ...drafts).map((e) => `${e.conversation_id}/${e.episode_id}/${e.id}`);

describe('tool calls', () => {
  it.each<[string, unknown, string]>([
    ['Bash', 'Exit code 1\n2 tests failed', 'failed'],
    ['Bash', 'File has not been read yet.', 'failed'],
    ['Bash', `grep printed: ${DECLINED}`, 'failed'],
    ['Bash', 'This command requires approval', 'failed'],
    ['Bash', "The user doesn't want to take this action right now.", 'failed'],
    ['Edit', 'File has been modified since read', 'failed'],
    ['Edit', '<tool_use_error>String to replace not found in file.', 'invalid'],
    ['MultiEdit', 'Found 2 matches of the string to replace', 'invalid'],
    ['Write', [{ type: 'text', text: 'File has not been read yet.' }], 'invalid'],
    ['Grep', '<tool_use_error>InputValidationError: pattern is missing', 'invalid'],
    ['Fly', '<tool_use_error>Error: No such tool available: Fly', 'invalid'],
    ['Edit', DECLINED, 'declined'],
  ])('%s with the error %j is %s, and no edit', (name, error, status) => {
    const lines = [calls('m1', 't1', name, { file_path: 'a' }), fails('t1', error)];
    expect(eventsOf('tool_call', ...lines)).toMatchObject([{ name, status }]);
    expect(eventsOf('edit', ...lines)).toEqual([]);
  });

  it('counts a call once, by its first result', () => {
    const call = calls('m1', 't1', 'Bash');
    const lines = [call, succeeds('t1'), call, fails('t1', 'late')];
    expect(eventsOf('tool_call', ...lines)).toMatchObject([{ status: 'ok' }]);
  });

  it('holds back a call with no result, until the transcript goes on without one', () => {
    const call = calls('m1', 't1', 'Bash');
    expect(eventsOf('tool_call', call)).toEqual([]);
    for (const next of [says('m2'), user('hello?'), user('[Request interrupted by user]')]) {
      expect(eventsOf('tool_call', call, next)).toMatchObject([{ status: 'failed' }]);
    }
  });
});

describe('turns', () => {
  it('gives the first inference the message that began the turn', () => {
    const lines = [
      ...[user('add it'), says('m1'), calls('m2', 't1', 'Edit')],
      ...[
        fails('t1', `${DECLINED} To tell you how to proceed, the user said: not there`),
        says('m3'),
      ],
      ...[user('<command-name>/review</command-name>'), says('m4')],
      ...[
        user('search', { parentUuid: null, isSidechain: true }),
        says('m5', { isSidechain: true }),
      ],
    ];
    const prompts = eventsOf('inference', ...lines).map(({ prompt_text }) => prompt_text);
    expect(prompts).toEqual(['add it', null, 'not there', null, 'search']);
  });

  it.each<[string, Draft]>([
    ['a meta line', user('Skill instructions', { isMeta: true })],
    ['a summary', user('So far we have', { isCompactSummary: true })],
    ['a slash command', user('<command-name>/mcp</command-name>')],
    ['its output', user('<local-command-stdout>ok</local-command-stdout>')],
    ['a shell escape', user('<bash-input>ls</bash-input>')],
    ['a notification', user('<task-notification>done</task-notification>')],
    ['a reminder', user('<system-reminder>be brief</system-reminder>')],
    ['a notice from no model', assistant('x', { type: 'text', text: 'API Error' }, '<synthetic>')],
    ['a line of an unknown type', { type: 'progress' }],
  ])('finds the follow-up behind %s', (_name, line) => {
    expect(followUps(says('m1'), line, user('wrong'), user('very wrong'))).toEqual(['m1: wrong']);
  });

  it("keeps the user's words and drops the editor's", () => {
    const content = ['<ide_selection>a\nb</ide_selection>', 'this <b>one</b>'];
    const line = user(content.map((text) => ({ type: 'text', text })));
    expect(followUps(says('m1'), line)).toEqual(['m1: this <b>one</b>']);
  });

  it('marks an interrupted turn, and only that one', () => {
    const lines = [says('m1'), user('[Request interrupted by user]'), user('stop')];
    expect(eventsOf('follow_up', ...lines, says('m2'), user('good'))).toMatchObject([
      { text: 'stop', previous_reply: 'said m1', interrupted: true },
      { text: 'good', previous_reply: 'said m2', interrupted: false },
    ]);
  });

  it.each([
    'To tell you how to proceed, the user said:\n',
    'The user provided the following reason for the rejection:  ',
  ])('ends a turn at the words after %j', (lead) => {
    const lines = [
      calls('m1', 't1', 'Bash'),
      calls('m1', 't2', 'Bash'),
      fails('t1', `${DECLINED} ${lead}use pnpm`),
      fails('t2', 'cancelled', { parentUuid: 'u1' }),
      says('m2'),
    ];
    expect(followUps(...lines)).toEqual(['m1: use pnpm']);
    expect(places(...lines)).toEqual(['m1/m1/m1', 'm1/m2/m2']);
  });

  it('starts a turn at a slash command, and a conversation at /clear', () => {
    const command = (name: string): Draft => user(`<command-name>${name}</command-name>`);
    const lines = [
      says('m1'),
      command('/pr'),
      says('m2'),
      command('/clear'),
      user('hi'),
      says('m3'),
    ];
    expect(places(...lines)).toEqual(['m1/m1/m1', 'm1/m2/m2', 'm3/m3/m3']);
    expect(followUps(...lines)).toEqual([]);
  });

  it('does not take a message after a rewind as an answer to the abandoned turn', () => {
    const lines = [says('m1'), user('a'), says('m2'), user('b', { parentUuid: 'u0' }), says('m3')];
    expect(followUps(...lines, user('c'))).toEqual(['m1: a', 'm3: c']);
  });

  it('keeps an interleaved subagent apart, with no follow-ups', () => {
    const lines = [
      calls('m1', 't1', 'Task'),
      user('search', { isSidechain: true, parentUuid: null }),
      says('s1', { isSidechain: true }),
      user('search again', { isSidechain: true }),
      says('m2', { parentUuid: 'never written' }),
    ];
    expect(places(...lines)).toEqual(['m1/m1/m1', 'm1/m1/m2', 's1/s1/s1']);
    expect(followUps(...lines)).toEqual([]);
  });
});

describe('edit checks', () => {
  const edits = (id: string, old_string: string, new_string: string, result?: Draft): Draft[] => [
    calls(`m-${id}`, id, 'Edit', { file_path: 'a', old_string, new_string }),
    succeeds(id, result),
  ];
  const reads = (content: string, more?: Draft): Draft[] => {
    const file = { filePath: 'a', content, startLine: 1, numLines: 3, totalLines: 3, ...more };
    return [calls('m-read', 'read', 'Read'), succeeds('read', { type: 'text', file })];
  };
  const addsTwo = edits('t1', 'one\n', 'one\ntwo\n', { originalFile: 'one\n' });
  const next = user('go on');

  it("merges a turn's edits to a file, and measures them against a later Read", () => {
    const addsSix = edits('t2', 'two\n', '$&x\n', { originalFile: 'one\ntwo\n' });
    expect(
      eventsOf('edit_check', ...addsTwo, ...addsSix, next, ...reads('one\n$&x\n')),
    ).toMatchObject([{ edit_id: 'edit:t1', survival: 1, weight: 3 }]);
  });

  it('measures a new file against a later MultiEdit', () => {
    const replacements = [{ old_string: 'two\n', new_string: '', replace_all: true }];
    const lines = [
      calls('m1', 't1', 'Write', { file_path: 'a', content: 'two\none\ntwo\nsix\n' }),
      succeeds('t1', { type: 'create' }),
      next,
      calls('m2', 't2', 'MultiEdit', { file_path: 'a', edits: replacements }),
      succeeds('t2', { originalFileContents: 'two\none\ntwo\nsix\n' }),
    ];
    expect(eventsOf('edit_check', ...lines)).toMatchObject([{ survival: 0.5, weight: 12 }]);
  });

  it.each<[string, Draft[]]>([
    ['never seen again', [...addsTwo, next, says('m2')]],
    ['seen only in the same turn', [...addsTwo, ...reads('one\ntwo\n')]],
    ['seen only in part', [...addsTwo, next, ...reads('one', { numLines: 1 })]],
    ['seen with a cut line', [...addsTwo, next, ...reads('x'.repeat(2000))]],
    [
      'edited again with no text',
      [...addsTwo, next, ...edits('t2', 'a', 'b', { originalFile: '' })],
    ],
    ['not recorded at first', [...edits('t1', 'one', 'two'), next, ...reads('two')]],
    [
      'altered before approval',
      [...edits('t1', 'a', 'b', { originalFile: 'a', userModified: true }), next, ...reads('c')],
    ],
  ])('leaves unobserved a file %s', (_name, lines) => {
    expect(eventsOf('edit', ...lines)[0]).toMatchObject({ id: 'edit:t1' });
    expect(eventsOf('edit_check', ...lines)).toEqual([]);
  });
});
