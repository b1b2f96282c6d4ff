// Episodes of every kind that an export must write or leave out.
import type { EventInput } from '../libs/events/input.js';
import { completion, inference, signal } from './events.js';

const ODD = "o'd\\d `file(` é";
const tab = (id: string, outcome: string, prompt_text: string | null, text: string, more = {}) =>
  completion(id, outcome, { prompt_text, completion_text: text, ...more });
export const within = (conversation_id: string, events: EventInput[]) =>
  events.map((event) => ({ ...event, conversation_id }));

export const ASK = [
  { role: 'developer', content: 'Be brief.' },
  { role: 'user', content: [{ type: 'text', text: 'List it' }] },
];
const CALL = { type: 'function', function: { name: 'ls', arguments: '{"path":"."}' } };
export const RESULT = [
  { role: 'assistant', content: null, tool_calls: [{ id: 'c', ...CALL }] },
  { role: 'tool', tool_call_id: 'c', content: 'a.ts' },
];
const chat = (id: string, messages: object[], completion_text: string, more = {}) =>
  inference(id, {
    checkpoint: 'chat',
    prompt_text: JSON.stringify(messages),
    completion_text,
    ...more,
  });
export const kept = (id: string) => [
  signal('edit', id, { path: 'a.ts' }),
  signal('edit_check', id, { edit_id: `${id}-edit`, survival: 1, weight: 1000 }),
  signal('follow_up', id, { dissatisfied: 0 }),
  signal('close', id),
];
const imported = (id: string, at: number, completion_text: string, prompt_text?: string) =>
  ({
    type: 'inference',
    id: `${id}${at}`,
    episode_id: id,
    at,
    source: 'import',
    checkpoint: 'old',
    attributes: { importer: 'aider' },
    prompt_text,
    completion_text,
  }) as EventInput;

export const EVENTS: EventInput[] = [
  ...tab('a1', 'accepted', 'a =', ' 1', { sampling: { temperature: 0.5 } }),
  ...tab('a2', 'rejected', 'a =', ' 2'),
  ...tab('a3', 'not_shown', 'a =', ''),
  ...tab('b1', 'accepted', 'b =', ' 1', { group_id: 'g' }),
  ...tab('b2', 'rejected', 'b =', ' 2', {
    group_id: 'g',
    source: 'import',
    sampling: { temperature: 0 },
  }),
  ...tab('b3', 'rejected', 'b =', ' 3', { group_id: 'h' }),
  ...tab('c1', 'accepted', 'c =', ' same', { source: 'import' }),
  ...tab('c2', 'rejected', 'c =', ' same'),
  ...tab(ODD, 'accepted', null, 'x'),
  ...tab('superseded', 'superseded', 'a =', ' 4'),
  ...tab('private', 'accepted', 'SECRET', 'SECRET', { private: true }),
  inference('masked', {
    policy: 'tab',
    sampling: { temperature: 0 },
    prompt_text: 'SECRET',
    completion_text: 'SECRET',
  }),
  ...tab('masked', 'accepted', 'SECRET', 'SECRET', { id: 'second', private: true }),

  ...tab('regretted', 'accepted', 'SECRET', 'SECRET'),
  {
    ...{ type: 'feedback', id: 'late', conversation_id: 'regretted' },
    ...{ name: 'thumbs', value: 0, private: true },
  },

  chat('agent', ASK, '', { finish_reason: 'tool_calls', sequence: 1, id: 'z' }),
  signal('tool_call', 'agent', {
    inference_id: 'z',
    name: 'ls',
    status: 'ok',
    input: '{"path": "."}',
  }),
  chat('agent', [...ASK, ...RESULT], 'One file.', { sequence: 2 }),
  ...kept('agent'),
  chat('lazy', ASK, 'No.'),
  signal('follow_up', 'lazy', { dissatisfied: 1 }),
  signal('close', 'lazy'),
  ...within('mixed', [
    chat('turn1', ASK, 'SECRET', { private: true }),
    chat('turn2', [...ASK, { role: 'assistant', content: 'SECRET' }, ASK[1]!], 'Again.'),
    ...['turn1', 'turn2'].flatMap(kept),
  ]),
  ...within('transcript', [
    imported('first', 1e12, 'Hello.', '[1,2]'),
    ...kept('first'),
    imported('second', 1e12 + 2, 'Looking.', 'Rename it'),
    imported('second', 1e12 + 3, 'Renamed.'),
    ...kept('second'),
    imported('third', 1e12 + 4, 'No message began this turn.'),
    ...kept('third'),
  ]),
];
