import { expect, it } from '@jest/globals';
import { Answer } from '../serving/answer.js';
import { judgeToolCalls } from './tool-calls.js';

const READ = {
  $id: 'tool',
  type: 'object',
  properties: { path: { type: 'string', format: 'made-up' }, lines: { $ref: '#/$defs/lines' } },
  required: ['path'],
  additionalProperties: false,
  $defs: { lines: { type: 'array', items: { type: 'integer' } } },
};

function faultOf(parameters: unknown, written: string, name = 'read') {
  const tools = [{ type: 'function', function: { name: 'read', parameters } }];
  const toolCalls = [{ id: 'c', name, arguments: written }];
  return judgeToolCalls({ tools }, { text: '', toolCalls })[0]!.detail;
}

it.each([
  ['{"path": "a", "lines": [1]}', null],
  ['{"path": "a"', expect.stringMatching(/^arguments are not JSON/)],
  ['["a"]', 'arguments must be an object, got an array'],
  ['', "arguments must have required property 'path'"],
  ['{"path": "a", "lines": ["1"]}', 'arguments/lines/0 must be integer'],
  ['{"path": "a", "mode": 1}', 'arguments must NOT have additional properties (mode)'],
])('judges the arguments %s', (written, fault) => {
  expect(faultOf(READ, written)).toEqual(fault);
});

it('lists the valid tools beside an invalid call alone', () => {
  const tools = ['read', 'grep'].map((name) => ({ type: 'function', function: { name } }));
  const toolCalls = ['read', 'open'].map((name) => ({ id: name, name, arguments: '{}' }));
  expect(
    judgeToolCalls({ tools }, { text: '', toolCalls }).map(({ attributes }) => attributes),
  ).toEqual([undefined, { valid_tools: '["read","grep"]' }]);
});

it('knows an unknown tool', () => {
  expect(faultOf(READ, '{}', 'write')).toBe('unknown tool "write"');
});

it.each([
  'http://json-schema.org/draft-07/schema#',
  'https://json-schema.org/draft/2020-12/schema',
])('reads a schema of %s, whose $id another has', ($schema) =>
  expect(faultOf({ ...READ, $schema }, '{"path": 1}')).toMatch(/must be string/),
);

it.each([
  [undefined],
  [{ type: 'dict' }],
  [{ properties: { a: { $ref: '#/nowhere' } } }],
  [{ properties: { a: { pattern: '(' } } }],
  [{ properties: { a: { pattern: '^(a+)+$' } } }],
  [{ $ref: '#' }],
])('does not blame the model for the schema %j', (schema) => {
  expect(faultOf(schema, JSON.stringify({ a: `${'a'.repeat(60)}!` }))).toBeNull();
});

it('takes a decimal for a multiple of another', () => {
  const schema = { properties: { a: { multipleOf: 0.1 } } };
  expect(faultOf(schema, '{"a": 0.3}')).toBeNull();
  expect(faultOf(schema, '{"a": 0.35}')).toMatch(/multiple of 0.1/);
});

it('applies a pattern', () => {
  expect(faultOf({ properties: { a: { pattern: '^b' } } }, '{"a": "c"}')).toMatch(/must match/);
});

it('finds a call that the server could not parse, but not one that is quoted', () => {
  const request = { tools: [{ type: 'custom', custom: { name: 'run' } }] };
  const statuses = (text: string, body: object = request) =>
    judgeToolCalls({ ...body }, { text, toolCalls: [] }).map(({ status }) => status);
  expect(statuses('On it. <tool_call>{"name": "ru')).toEqual(['invalid']);
  expect(statuses('Write `<tool_call>`:\n```\n<tool_call>\n```')).toEqual([]);
  expect(statuses('<tool_call>', {})).toEqual([]);
  const toolCalls = [{ id: 'c', name: 'run', arguments: 'ls -l' }];
  expect(judgeToolCalls(request, { text: '', toolCalls })).toMatchObject([{ status: 'ok' }]);
});

it.each([true, false])('joins the pieces of streamed calls, with indexes: %s', (indexed) => {
  const answer = new Answer();
  for (const [index, id, name, text] of [
    [0, 'c1', 'read', '{"pa'],
    [0, null, null, 'th": 1}'],
    [1, 'c2', 'list', ''],
    [1, 'c2', 'list', '{}'],
  ] as const) {
    const piece = { ...(indexed && { index }), id, function: { name, arguments: text } };
    answer.add({ choices: [{ index: 0, delta: { tool_calls: [piece] } }] });
  }
  expect([...answer.choices[0]!.toolCalls.values()]).toEqual([
    { id: 'c1', name: 'read', arguments: '{"path": 1}' },
    { id: 'c2', name: 'list', arguments: '{}' },
  ]);
});
