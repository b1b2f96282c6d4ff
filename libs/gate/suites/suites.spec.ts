import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { scratchFolder } from '../../../test/scratch.js';
import { loadConfig } from '../../config/load.js';
import { packagePath } from '../../package/paths.js';
import { checkGate } from '../doctor.js';
import { filesFor } from './command.js';
import { compare, type Result } from './compare.js';
import { matches } from './match.js';
import { readTasks } from './read.js';
import { taskSchema, type Attempt } from './task.js';

const VALID = { prompt: 'p', match: { equals: 'a' } };
const TOOLS = {
  messages: [{ role: 'user', content: 'c' }],
  tools: ['edit', 'read'].map((name) => ({ type: 'function', function: { name } })),
};
const taskOf = (fields: object) => ({ ...taskSchema.parse(fields), id: 'id' });

function fileOf(content: string | Buffer, name = 'suite.jsonl', folder = scratchFolder()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
const linesOf = (...tasks: unknown[]) => tasks.map((task) => JSON.stringify(task)).join('\n');

describe('a suite file', () => {
  it.each([
    ['completions', 24],
    ['chat', 4],
  ])('is read from the example of %s', async (name, count) => {
    expect(await readTasks(packagePath(`examples/suites/${name}.jsonl`))).toHaveLength(count);
  });

  it('may come from Windows, as an array, or with the nulls of a table', async () => {
    const second = { ...VALID, id: 7, messages: null, match: { equals: 'a', regex: null } };
    for (const content of [
      Buffer.from(`\uFEFF${linesOf(VALID, second).replace('\n', '\r\n\r\n')}`, 'utf16le'),
      `[${JSON.stringify(VALID)},\n${JSON.stringify(second)}]`,
    ]) {
      expect(await readTasks(fileOf(content))).toEqual([
        { ...VALID, id: 'line 1', sampling: {} },
        { ...VALID, id: '7', sampling: {} },
      ]);
    }
  });

  it.each<[unknown, string]>([
    [{ ...VALID, promt: 'p' }, 'unknown field "promt"; did you mean "prompt"?'],
    [{ ...VALID, ...TOOLS }, 'needs either prompt or messages'],
    [{ prompt: 'p' }, 'needs a grader'],
    [{ ...VALID, match: {} }, 'match: needs equals'],
    [{ ...VALID, match: { contains: '' } }, 'match.contains'],
    [{ ...VALID, match: { regex: '(' } }, 'match.regex: Invalid regular expression'],
    [{ ...TOOLS, match: { tool: 'edti' } }, 'match.tool must name one of its tools'],
    [{ ...TOOLS, tools: [{ type: 'function', function: {} }] }, 'tools.0.function.name'],
    [{ ...VALID, sampling: { n: 2 } }, 'sampling: unknown field "n"'],
    [{ ...VALID, command: { run: 'r', files: { '../a': '' } } }, 'command.files: "../a" must'],
    [{ ...VALID, command: { run: 'r', timeout: 5 } }, 'command.timeout: must be a duration'],
    [{ ...VALID, id: 'first' }, 'line 1 has the id "first" too'],
    ['text', 'must be an object'],
  ])('is refused with its line: %j', async (task, fault) => {
    const file = fileOf(linesOf({ ...VALID, id: 'first' }, task));
    await expect(readTasks(file)).rejects.toThrow(`${file}:2: ${fault}`);
  });

  it('is refused if it is cut off, empty or missing', async () => {
    await expect(readTasks(fileOf(`${linesOf(VALID)}\n{"pro`))).rejects.toThrow(':2: not valid');
    await expect(readTasks(fileOf('\n'))).rejects.toThrow('holds no task');
    await expect(readTasks(join(scratchFolder(), 'none'))).rejects.toThrow('ENOENT');
  });

  it('is found beside the configuration, and examined by the doctor', async () => {
    const folder = scratchFolder();
    const copies = (count: number, task: object = VALID) => linesOf(...Array(count).fill(task));
    fileOf(copies(5), 'few', folder);
    fileOf(copies(30), 'some', folder);
    fileOf(copies(30, { prompt: 'p', command: { run: 'true' } }), 'commands', folder);
    fileOf(copies(1, { prompt: 'p', judge: { criterion: 'c' } }), 'judged', folder);
    const suites = '{ a: few, b: some, c: { file: commands, margin: 0.2 }, d: judged }';
    const settings = `sandbox: { bubblewrap: absent }\npolicies: { tab: { gate: { suites: ${suites} } } }`;
    const findings = await checkGate(loadConfig({ file: fileOf(settings, 'c.yaml', folder) }));
    expect(findings.map(({ level, subject, message }) => `${level} ${subject} ${message}`)).toEqual(
      [
        expect.stringContaining('warning suite tab/a 5 tasks: too few to fail any'),
        expect.stringContaining('warning suite tab/b 30 tasks: enough to catch'),
        'ok suite tab/c 30 tasks',
        expect.stringMatching(/^error suite tab\/d .*needs a judge/),
        expect.stringMatching(/^error sandbox .*commands are refused/),
      ],
    );
  });
});

describe('a match', () => {
  const call = (args: string) => ({ tool_calls: [{ name: 'edit', arguments: args }] });
  const edit = { tool: 'edit', arguments: { lines: [1, 2] } };

  it.each<[object, Partial<Attempt>, boolean]>([
    [{ equals: '404' }, { text: ' 404\n' }, true],
    [{ equals: '404' }, { text: '4040' }, false],
    [{ equals: '' }, { text: '' }, true],
    [{ contains: ['a', 'b'] }, { text: 'ba' }, true],
    [{ contains: ['a', 'b'] }, { text: 'a' }, false],
    [{ contains: 'a', regex: '^b' }, { text: 'ab' }, false],
    [edit, call('{"path":"a","lines":[1,2]}'), true],
    [edit, call('{"lines":[1]}'), false],
    [{ tool: 'edit' }, call('{"lines":'), false],
    [{ tool: 'read' }, call('{}'), false],
  ])('%j of %j is %s', (match, attempt, expected) => {
    const task = taskOf({ ...TOOLS, match });
    expect(matches(task.match!, { text: '', tool_calls: [], ...attempt })).toBe(expected);
  });

  it('gives up a regex that would never end', () => {
    const attempt = { text: `${'a'.repeat(100)}!`, tool_calls: [] };
    expect(() => matches({ regex: /^(a+)+$/ }, attempt)).toThrow('the regex took over');
  });
});

it("puts the answer in a command's files, and reads no placeholder in it", () => {
  const files = { a: '{{prompt}}|{{code}}', b: '{{answer}}' };
  const text = 'So:\n```js\n$& {{prompt}}\n```\nDone.';
  const task = taskOf({ prompt: 'p', command: { run: 'r', files } });
  expect(filesFor(task, { text, tool_calls: [] })).toEqual({
    a: 'p|$& {{prompt}}\n',
    b: text,
    'answer.txt': text,
    'answer.json': JSON.stringify({ text, tool_calls: [] }),
  });
});

describe("a suite's verdict", () => {
  const repeat = (count: number, incumbent: boolean, candidate: boolean): Result[] =>
    Array(count).fill({
      id: 't',
      incumbent: { passed: incumbent },
      candidate: { passed: candidate },
    });

  it.each([
    // Tasks that both pass, that were lost, that were gained, and that both fail.
    [200, 0, 0, 0, 'pass', 'within the margin of 5 points'],
    [10, 0, 10, 0, 'pass', 'within'],
    [980, 20, 0, 0, 'pass', 'within'],
    [20, 0, 0, 0, 'unknown', 'too few tasks'],
    [15, 5, 0, 0, 'unknown', 'too few tasks'],
    [60, 24, 16, 0, 'unknown', 'too few tasks'],
    [0, 0, 0, 200, 'unknown', 'tells nothing'],
    [14, 6, 0, 0, 'fail', 'worse by more than the margin'],
  ])('on %i, %i, %i and %i is %s', (both, lost, gained, neither, verdict, why) => {
    const results = [
      ...[repeat(both, true, true), repeat(lost, true, false)],
      ...[repeat(gained, false, true), repeat(neither, false, false)],
    ].flat();
    expect(compare({ name: 's', margin: 0.05 }, results)).toMatchObject({
      verdict,
      reason: expect.stringContaining(why),
    });
  });
});
