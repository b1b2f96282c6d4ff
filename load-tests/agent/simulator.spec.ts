import { runInNewContext } from 'node:vm';
import { describe, expect, it } from '@jest/globals';
import { seededRandom } from '../../libs/model/random.js';
import { ToolCallReader } from '../../libs/model/sampling/tool-calls.js';
import { judgeToolCalls } from '../../libs/proxy/tool-calls.js';
import { mean } from '../../libs/stats/mean.js';
import { actOf, insert, TOOL, type Act } from './editor.js';
import { drawTask, type Kind, type Pool, type Task } from './tasks.js';
import { drawUser, react, type User } from './users.js';

function many<T>(count: number, make: (random: () => number) => T, seed = 1): T[] {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => make(random));
}

const tasksOf = (pool: Pool, seed = 1): Task[] =>
  many(2000, (random) => drawTask(pool, random), seed);
const tasks = tasksOf('training');
const first = (wanted: Kind): Task => tasks.find(({ kind }) => kind === wanted)!;

describe('tasks', () => {
  it('replay a seed, and differ between seeds', () => {
    expect(tasksOf('training')).toEqual(tasks);
    expect(tasksOf('training', 2)[0]).not.toEqual(tasks[0]);
  });

  it('that are unseen want lines that no training task does, of every kind', () => {
    const unseen = tasksOf('unseen');
    const lines = new Set(tasks.map(({ line }) => line));
    expect(unseen.filter(({ line }) => lines.has(line))).toEqual([]);
    expect(new Set(unseen.map(({ kind }) => kind)).size).toBe(6);
  });

  /** Calls the edited function, in which every helper gives 1. */
  function call({ file, path, line }: Task, after: number, ...values: unknown[]): unknown {
    const helpers = 'add = scale = blend = clamp = divide = round = assert = () => 1;';
    const globals = { values, limits: {}, logger: { debug: () => {} } };
    const code = insert(file, { after, text: line });
    return runInNewContext(`${helpers}${code}${path.slice(0, -3)}(...values)`, globals);
  }

  it('want a line that runs at each of its places, and not before its subject exists', () => {
    for (const task of tasks.slice(0, 40)) {
      for (const place of task.places) expect(call(task, place, 1, 1)).toBe(1);
      expect(() => call(task, task.places[0]! - 1, 1, 1)).toThrow(task.subject);
    }
  });

  it('want what their request says', () => {
    const deadline = first('deadline');
    const [hours, minutes] = deadline.request.match(/\d+/g)!.map(Number);
    const seconds = (hours! * 60 + minutes!) * 60;
    expect(call(deadline, 1, seconds, seconds)).toBe(1);
    expect(() => call(deadline, 1, seconds + 1, seconds + 1)).toThrow('too long');

    const second = tasks.find(({ request }) => request === 'Require the second parameter.')!;
    expect(call(second, 1, undefined, 1)).toBe(1);
    expect(() => call(second, 1, 1, undefined)).toThrow('is required');
  });
});

describe('the editor', () => {
  const calling = (name: string, input: string): string =>
    `<tool_call>{"name":"${name}","arguments":${input}}</tool_call>`;

  it.each([
    [calling('insert', '{"after":1,"text":"x"}'), 'edit'],
    [calling('write', '{"after":1,"text":"x"}'), 'broken_call'],
    [calling('insert', '{"after":"1","text":"x"}'), 'broken_call'],
    [calling('insert', '{"after":-1,"text":"x"}'), 'broken_call'],
    [calling('insert', '{"after":1,"text":"x","line":2}'), 'broken_call'],
    [calling('insert', '{"after":1,"text":"x?"'), 'broken_call'],
    ['Which one?', 'question'],
    ['Done.', 'nothing'],
    ['', 'nothing'],
  ])('takes %j for %s, as the proxy does', (written, type) => {
    const { content, calls } = new ToolCallReader().read(written, true);
    expect(actOf({ content, tool_calls: calls.map((one) => ({ function: one })) }).type).toBe(type);
    const said = { text: content, toolCalls: calls.map((one) => ({ id: 'call', ...one })) };
    const verdicts = judgeToolCalls({ tools: [TOOL] }, said);
    expect(verdicts.some(({ status }) => status === 'invalid')).toBe(type === 'broken_call');
  });

  it.each([
    [0, '  x\na\nb\n'],
    [1, 'a\n  x\nb\n'],
    [9, 'a\nb\n  x\n'],
  ])('inserts after line %i', (after, edited) => {
    expect(insert('a\nb\n', { after, text: 'x' })).toBe(edited);
  });
});

describe('simulated users', () => {
  const user: User = { id: 'simulated-1', care: 0.9, patience: 0.25, talk: 0.8 };
  const task = first('guard');
  const reactions = (act: Act, to = task) => many(2000, (random) => react(user, to, act, random));

  it.each([
    ['the right edit', 1, task.line, 0.97],
    ['other spacing', 1, task.line.replace(' < ', '<'), 0.97],
    ['a wrong line', 1, task.line.replace('<', '>'), 0.097],
    ['a wrong place', 2, task.line, 0.097],
  ])('keep or revert %s', (_, after, text, share) => {
    const edits = reactions({ type: 'edit', after, text }).map(({ edit }) => edit!);
    const edited = insert(task.file, { after, text });
    expect(new Set(edits.map(({ current }) => current))).toEqual(new Set([edited, task.file]));
    expect(mean(edits.map(({ current }) => Number(current === edited)))).toBeCloseTo(share, 1);
  });

  it('do not always write back', () => {
    const silent = reactions({ type: 'broken_call' }).map(({ words }) => Number(!words));
    expect(mean(silent)).toBeCloseTo(0.2, 1);
  });

  it('answer a question that was needed, and may lose patience with another', () => {
    const vague = first('limit');
    const answers = new Set(reactions({ type: 'question' }, vague).map(({ words }) => words));
    expect([...answers]).toEqual([`Use ${vague.unsaid}, please.`]);
    const calm = reactions({ type: 'question' }).map(({ words }) => /^(Yes|Just)/.test(words!));
    expect(mean(calm.map(Number))).toBeCloseTo(0.25, 1);
  });

  it('keep their temper from task to task, and work unequally', () => {
    const users = many(2000, drawUser);
    expect(new Set(users.map((one) => JSON.stringify(one))).size).toBe(
      new Set(users.map(({ id }) => id)).size,
    );
    const isBusy = users.map(({ id }) => Number(Number(id.split('-')[1]) <= 200));
    expect(mean(isBusy)).toBeCloseTo(Math.sqrt(0.1), 1);
  });
});
