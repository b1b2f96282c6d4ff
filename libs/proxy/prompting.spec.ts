import { describe, expect, it } from '@jest/globals';
import { loadConfig } from '../config/load.js';
import { estimateTokens, type Served } from '../conventions/selection.js';
import type { Body } from '../serving/wire.js';
import type { Turn } from './conversations.js';
import { freshId } from './ids.js';
import { Prompter } from './prompting.js';
import { parseRequest } from './request.js';

const served = (id: string, fields: Partial<Served> = {}): Served => ({
  ...{ id, status: 'pinned', language: 'Python', text: `Write \`${id}_name\`.` },
  ...{ corrected: 5, gain_low: null, ...fields },
});
const { policies } = loadConfig({
  flags: { policies: { default: { conventions: {} }, tight: { conventions: { max_tokens: 36 } } } },
});

function prompterOf(conventions: Served[]) {
  const prompter = new Prompter({ of: (_, scope) => (scope === 'team' ? conventions : []) });
  return (body: Body, headers: object = {}, conversation = 'c', episode = freshId()) => {
    const api = body.messages ? 'chat/completions' : 'completions';
    const text = JSON.stringify({ model: 'default', ...body });
    const request = parseRequest(api, text, { 'x-onpolicy-scope': 'team', ...headers });
    const added = prompter.add(request, policies.get(request.policy)!, {
      conversation,
      episode,
    } as Turn);
    expect(JSON.stringify(request.body)).toBe(text);
    return { ...added.request.body, ...added.attributes } as Record<string, string>;
  };
}

const user = (content: unknown) => ({ role: 'user', content });
const NOTE = "This team's conventions:\n- Python: Write `a_name`.";
const COMMENT = "# This team's conventions:\n# Write `a_name`.\n";

describe('conventions in a prompt', () => {
  const add = prompterOf([served('a')]);

  it.each([
    [[{ role: 'system', content: 'Help.' }, user('hi')], `Help.\n\n${NOTE}`],
    [[user('hi')], `${NOTE}\n\nhi`],
    [
      [user([{ type: 'image_url' }])],
      [{ type: 'text', text: `${NOTE}\n\n` }, { type: 'image_url' }],
    ],
  ])('go into the first message of %j', (messages, content) => {
    expect(add({ messages }).messages).toEqual([{ ...messages[0], content }, ...messages.slice(1)]);
  });

  it.each([
    ['x =', `${COMMENT}x =`],
    ['<|fim_prefix|>x =<|fim_suffix|>', `<|fim_prefix|>${COMMENT}x =<|fim_suffix|>`],
    ['<PRE> x = <SUF> <MID>', `<PRE> ${COMMENT}x = <SUF> <MID>`],
    ['[SUFFIX]a[PREFIX][PREFIX]x =', `[SUFFIX]a[PREFIX][PREFIX]${COMMENT}x =`],
    ['x = env[PREFIX] + "<PRE>"', `${COMMENT}x = env[PREFIX] + "<PRE>"`],
    ['#!/bin/python\nx =', `#!/bin/python\n${COMMENT}x =`],
    ['<|im_start|>user', '<|im_start|>user'],
    ['// Path: a.go\nx :=', '// Path: a.go\nx :='],
    [
      [1, 2],
      [1, 2],
    ],
    [
      ['a', 'b'],
      ['a', 'b'],
    ],
  ])('make of the completion %j: %j', (prompt, sent) => {
    expect(add({ prompt }).prompt).toEqual(sent);
  });

  it('stay out of an echo, another scope, and a policy that has them off', () => {
    const requests = [
      add({ prompt: 'x', echo: true }),
      add({ prompt: 'x' }, { 'x-onpolicy-scope': 'other' }),
      add({ prompt: 'x' }, { 'x-onpolicy-scope': undefined }),
      add({ prompt: 'x', model: 'tab' }),
    ];
    expect(requests.map(({ prompt, conventions_pinned }) => [prompt, conventions_pinned])).toEqual(
      Array(4).fill(['x', undefined]),
    );
  });

  it('follow a scope to the policy of its own adapter', () => {
    const prompter = new Prompter({ of: (policy) => (policy === 'default' ? [served('a')] : []) });
    const request = parseRequest('completions', '{"model": "default", "prompt": "x"}', {
      'x-onpolicy-scope': 'team',
    });
    const policy = { ...policies.get('default')!, name: 'default@slug' };
    const { body } = prompter.add(request, policy, {
      conversation: 'c',
      episode: 'e',
    } as Turn).request;
    expect(body.prompt).toBe(`${COMMENT}x`);
  });

  it("go by the file's language", () => {
    const both = prompterOf([served('a'), served('b', { language: 'Go' })]);
    const chosen = (text: string, headers = {}) =>
      both({ messages: [user(text)] }, headers).conventions_pinned;
    expect(chosen('Mend src/cart.py.')).toBe('a');
    expect(chosen('Why does task.go() hang in Node.js?')).toBe('a,b');
    expect(chosen('Mend cart.rs')).toBeUndefined();
    expect(chosen('Mend cart.py', { 'x-onpolicy-path': 'main.go' })).toBe('b');
    expect(both({ prompt: 'x' }).prompt).toBe('x');
  });

  it('fill the budget before the lots are drawn, each on its own', () => {
    const active = { status: 'active' } as const;
    const tight = prompterOf([
      served('a', { ...active, corrected: 9 }),
      served('b', { ...active, corrected: 8 }),
      served('c', { ...active, corrected: 7 }),
      served('d', active),
    ]);
    const tally: Record<string, number> = {};
    for (let n = 0; n < 2000; n++) {
      const sent = tight({ model: 'tight', prompt: 'd_name' }, {}, `c${n}`);
      const arms = `${sent.conventions_shown}|${sent.conventions_held_out}`;
      tally[arms] = (tally[arms] ?? 0) + 1 / 2000;
      const text = sent.prompt!.slice(0, -'d_name'.length);
      if (estimateTokens(text) > 36 || text.includes('a_name') !== /^a/.test(arms))
        throw new Error(text);
    }
    const near = (share: number) => expect.closeTo(share, 1.3);
    expect(tally).toEqual({
      'a,d|': near(0.64),
      'a|d': near(0.16),
      'd|a': near(0.16),
      '|a,d': near(0.04),
    });
  });

  it('stay the same for all the calls of an episode, on any gateway', () => {
    const conventions = [served('a'), served('b', { language: 'Go' })];
    const gateway = prompterOf(conventions);
    const messages = [user('Mend cart.py')];
    const later = [
      ...messages,
      { role: 'assistant', content: 'Reading main.go' },
      user('<system-reminder>main.go changed</system-reminder>'),
    ];
    const first = gateway({ messages }, {}, 'c', 'e').messages![0];
    expect(prompterOf(conventions)({ messages: later }, {}, 'c', 'e').messages![0]).toEqual(first);
    conventions.length = 0;
    expect(gateway({ messages: later }, {}, 'c', 'e').messages![0]).toEqual(first);
    expect(gateway({ messages }, {}, 'c', 'next').messages).toEqual(messages);
  });
});
