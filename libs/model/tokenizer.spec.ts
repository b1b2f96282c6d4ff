import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { randomModel } from '../../test/model-fixtures.js';
import { loadTokenizer } from './tokenizer.js';

it("takes a template's line ends as Python does, and keeps those of a message", async () => {
  const { dir } = await randomModel();
  const lines = ['{% for m in messages %}', '{{ m.role }}:', '{{ m.content }}', '{% endfor %}', ''];
  await writeFile(join(dir, 'chat_template.jinja'), lines.join('\r\n'));
  const tokenizer = await loadTokenizer(dir);
  const tokens = tokenizer.encodeChat({ messages: [{ role: 'user', content: 'a\r\nb' }] });
  expect(tokenizer.decode(tokens)).toBe('user:\na\r\nb\n');
});
