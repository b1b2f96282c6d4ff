import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { scratchFolder } from '../../../test/scratch.js';
import { readExamples } from './examples.js';

function read(name: string, content: string | Buffer) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return readExamples(path);
}

const EXPECTED = [
  {
    conversation: '7',
    text: 'no, "café"\nagain',
    previous_reply: 'Done.',
    interrupted: true,
    label: 1,
  },
  { conversation: 'b', text: '', previous_reply: null, interrupted: false, label: 0 },
];
const JSONL =
  '{"conversation":7,"text":"no, \\"café\\"\\nagain","previous_reply":"Done.","interrupted":true,"label":true}\n\n' +
  '{"conversation_id":"b","text":"","label":"0","kind":"other"}';
const csv = (separator: string) =>
  'Conversation| Text |previous_reply|interrupted|LABEL\n7|"no, ""café""\nagain"|Done.|TRUE|Yes\n||||\nb||||0.0\n'.replaceAll(
    '|',
    separator,
  );

describe('readExamples', () => {
  describe.each([
    ['a.jsonl', JSONL],
    ['no-extension', JSONL],
    ['a.json', `[\n${JSONL.replace('\n\n', ',\n')}\n]`],
    ['a.csv', csv(',')],
    ['semicolons.csv', csv(';')],
    ['a.tsv', csv('\t')],
  ])('on %s', (name, content) => {
    const windows = `\uFEFF${content.replaceAll('\n', '\r\n')}`;
    it.each([
      ['UTF-8', Buffer.from(content)],
      ['UTF-8 with a mark and CRLF', Buffer.from(windows)],
      ['UTF-16', Buffer.from(windows, 'utf16le')],
    ])('reads %s', async (_encoding, bytes) => {
      expect(await read(name, bytes)).toEqual({ examples: EXPECTED, ungrouped: 0 });
    });
  });

  it('keeps equal texts together when there is no conversation', async () => {
    const { examples, ungrouped } = await read('a.csv', 'text,label\na,1\nb,0\na,1');
    const [first, second, third] = examples.map(({ conversation }) => conversation);
    expect([ungrouped, first === second, first === third]).toEqual([3, false, true]);
  });

  it.each([
    ['a.jsonl', '{"text":"a","label":0}\n\n{"text":"b"}', /line 3: label: is missing$/],
    [
      'a.jsonl',
      '{"text":1,"label":0}\n{"text":',
      /line 1: text: must be text.*\n.*line 2: not valid JSON/,
    ],
    ['a.jsonl', '{"text":"a","label":0.5}', /line 1: label: must be 1, true or yes.*but is 0.5$/],
    ['a.json', '[{"text":"a","label":0},\n"b"]', /item 2: .*must be an object/],
    ['a.json', '[{"text":"a","label":0}', /a.json does not hold valid JSON/],
    ['a.csv', 'text,label\r\n"a\r\nb",1\r\n\r\n"c\r\nd",maybe', /line 5: label: .*"maybe"$/],
    ['a.csv', 'text,label\nno, wrong,1', /line 2: the header has 2 fields, but this has 3/],
    ['a.csv', 'text,label\n"open,1', /not valid CSV.*line 2/],
    ['a.csv', 'message,label\na,1', /no column named text; its first line is "message,label"/],
    ['a.csv', `text,label\n${'a,\n'.repeat(25)}`, /line 11: [^\n]*\n {2}and 15 more$/],
    ['a.csv', 'text,label\n', /holds no messages/],
    ['a.jsonl', '', /holds no messages/],
  ])('refuses %s holding %j', async (name, content, message) => {
    await expect(read(name, content)).rejects.toThrow(message);
  });

  it('names a file that it cannot read', async () => {
    await expect(readExamples(scratchFolder())).rejects.toThrow(/cannot read .*EISDIR/);
  });
});
