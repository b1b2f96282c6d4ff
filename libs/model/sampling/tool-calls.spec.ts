import { expect, it } from '@jest/globals';
import { ToolCallReader } from './tool-calls.js';

const tagged = (json: string) => `<tool_call>\n${json}\n</tool_call>`;
const LS = '{"name": "ls", "arguments": {"path": "."}}';
const ls = { name: 'ls', arguments: '{"path": "."}' };

it.each([
  ['no call', 'a < b, <tool', 'a < b, <tool', []],
  ['content, then calls', `Look.${tagged(LS)}\n${tagged(LS)}\n`, 'Look.', [ls, ls]],
  ['content after a call', `${tagged(LS)}\nDone.`, '\nDone.', [ls]],
  ['a call that is not closed', `<tool_call>${LS}`, '', [ls]],
  ['a call that is cut off', '<tool_call>{"name": "l', '<tool_call>{"name": "l', []],
  ['broken JSON', tagged('{ls}') + tagged(LS), tagged('{ls}'), [ls]],
  ['no arguments', tagged('{"name": "ls"}'), tagged('{"name": "ls"}'), []],
  [
    'another order',
    tagged('{"arguments": [1], "name": "f"}'),
    '',
    [{ name: 'f', arguments: '[1]' }],
  ],
  [
    'a further key',
    tagged('{"name": "f", "arguments": {}, "id": {}}'),
    '',
    [{ name: 'f', arguments: '{}' }],
  ],
  [
    'a long integer',
    tagged('{"name": "f", "arguments": {"id": 9007199254740993}}'),
    '',
    [{ name: 'f', arguments: '{"id": 9007199254740993}' }],
  ],
])('reads %s, however the text is cut', (_, text, content, calls) => {
  for (let size = 1; size <= text.length; size++) {
    const reader = new ToolCallReader();
    const said = [];
    for (let at = 0; at < text.length; at += size) {
      said.push(reader.read(text.slice(at, at + size), at + size >= text.length));
    }
    expect(said.map((part) => part.content).join('')).toBe(content);
    expect(said.flatMap((part) => part.calls)).toEqual(calls);
  }
});
