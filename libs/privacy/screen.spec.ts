import { describe, expect, it } from '@jest/globals';
import { pino } from 'pino';
import { inference, signal } from '../../test/events.js';
import type { ConfigInput } from '../config/config.js';
import { loadConfig } from '../config/load.js';
import { decodeEvent, EVENT_TYPES, parseEvent, type EventInput } from '../events/input.js';
import { FollowUpClassifier } from '../follow-ups/classifier.js';
import { Shortener } from '../prefixes/shortener.js';
import { encode } from '../records/codec.js';
import { schemaNamed } from '../records/schemas.js';
import { serialise, type OnpolicyEvent } from '../sdk/events.js';
import { BLANKS } from './content.js';
import { Screen } from './screen.js';

const KEY = `ghp_${'k3Y'.repeat(12)}`;
const MARK = 'onpolicy.secret';

/** Each call is one request. What it gives has been through Avro, and the checks of a reader. */
function screenOf(flags: ConfigInput = {}) {
  const screen = new Screen(loadConfig({ flags }));
  return (...events: EventInput[]) =>
    screen.apply(events.map(parseEvent)).map((event) => decodeEvent(encode(event)));
}

const everyType = (text: string): EventInput[] =>
  [
    inference('e', { prompt_text: text, completion_text: text, sampling: { stop: [text] } }),
    inference('e', { untrainable: text, parent_id: 'p', prompt_tokens: [], prefix_length: 1 }),
    signal('tool_call', 'e', { name: text, status: 'ok', input: { text }, detail: text }),
    signal('edit', 'e', { path: text }),
    signal('edit_check', 'e', { edit_id: 'x', before: text, after: text, current: text }),
    signal('follow_up', 'e', { text, previous_reply: text }),
    signal('feedback', 'e', { name: 'thumbs', value: 1, text }),
    signal('suggestion', 'e', { outcome: 'accepted' }),
    signal('close', 'e'),
  ].map((event) => ({ ...event, attributes: { [text]: text } }));

describe('a private event', () => {
  const events = everyType('HUSH').map((event) => ({ ...event, private: true }));

  it('loses every field that its schema calls content', () => {
    for (const type of EVENT_TYPES) {
      const content = schemaNamed(type).fields.filter((field) => field.content);
      expect(['attributes', ...Object.keys(BLANKS[type] ?? {})]).toEqual(
        expect.arrayContaining(content.map(({ name }) => name)),
      );
    }
  });

  it.each(events)('of type $type keeps no text or token, at the gateway or in the SDK', (event) => {
    const [screened] = new Screen(loadConfig({})).apply([parseEvent(event)]);
    const { line } = serialise(event as OnpolicyEvent, null);
    for (const text of [JSON.stringify(screened), line]) expect(text).not.toMatch(/HUSH|\[-?\d/);
    expect(screenOf()(JSON.parse(line))).toMatchObject([{ type: event.type, private: true }]);
  });

  it('is measured first', async () => {
    const message = { text: 'No, that is wrong.', previous_reply: null, interrupted: false };
    const settings = { classifier: 'small', wait: '1s' } as const;
    const [score] = await new FollowUpClassifier(settings, pino({ enabled: false })).score([
      message,
    ]);
    const undone = {
      edit_id: 'x',
      before: 'a\n',
      after: 'a\nbcd\n',
      current: 'a\n',
      private: true,
    };
    const check = signal('edit_check', 'e', undone);
    const measured = { survival: 0, weight: 3, after: null };
    expect(
      screenOf()(signal('follow_up', 'e', { ...message, private: true }), check),
    ).toMatchObject([{ dissatisfied: score!.value, text: null }, measured]);
    expect(JSON.parse(serialise(check as OnpolicyEvent, null).line)).toMatchObject(measured);
  });
});

describe('consent', () => {
  const note = (episode: string, fields: object = {}) =>
    signal('feedback', episode, { name: 'review', value: 1, text: 'words', ...fields });
  const KEPT = { private: false, text: 'words' };
  const DROPPED = { private: true, text: null };
  const privacy = { opted_out: ['acme', 'open/hr'], opted_in: ['open', 'acme/oss'] };
  const policies = { strict: { require_opt_in: true } };

  it.each([
    ['default', 'acme', true],
    ['default', 'acme/web/api', true],
    ['default', 'acme/oss', true],
    ['default', 'acme-corp', false],
    ['default', null, false],
    ['strict', 'open/web', false],
    ['strict', 'open/hr', true],
    ['strict', 'other', true],
    ['strict', null, true],
  ])('under the policy %s, the scope %s is private: %s', (policy, scope, isPrivate) => {
    const screen = screenOf({ privacy, policies });
    const [early, call] = screen(note('e'), inference('e', { policy, scope }));
    expect(call).toMatchObject({ private: isPrivate, prompt_tokens: isPrivate ? [] : [5, 6, 7] });
    const later = screen(note('e'), note('e', { episode_id: null }), note('e', { scope }));
    expect([early, ...later]).toMatchObject(Array(4).fill(isPrivate ? DROPPED : KEPT));
  });

  it('holds for the later calls of a conversation that name no scope', () => {
    const screen = screenOf({ privacy });
    screen(inference('e', { scope: 'acme' }));
    expect(screen(inference('next', { conversation_id: 'e' }))).toMatchObject([{ private: true }]);
  });

  it('keeps the numbers alone of a signal that may be of anybody, and excludes nothing for it', () => {
    const followUp = signal('follow_up', 'e', { text: 'Thanks!' });
    expect(screenOf({ privacy })(note('e'), followUp, note('e', { scope: 'b' }))).toMatchObject([
      { private: false, text: null, value: 1 },
      { private: false, text: null, dissatisfied: expect.any(Number) },
      KEPT,
    ]);
    expect(screenOf()(note('e'))).toMatchObject([KEPT]);
  });

  it('takes a list from a variable, and refuses a wildcard', () => {
    const env = { ONPOLICY_PRIVACY__OPTED_OUT: 'a, b/c' };
    expect(loadConfig({ env }).privacy.opted_out).toEqual(['a', 'b/c']);
    expect(() => screenOf({ privacy: { opted_out: ['acme/*'] } })).toThrow('name a scope whole');
  });
});

describe('a secret', () => {
  const BARE = { untrainable: 'secret', prompt_tokens: [], completion_tokens: [], logprobs: [] };

  it.each(everyType(`use ${KEY} here`))('is masked in each text of a $type', (event) => {
    const [screened] = screenOf()(event);
    expect(JSON.stringify(screened)).not.toMatch(/k3Y|\[-?\d/);
    expect(screened!.attributes[MARK]).toBe('github');
    expect(new Screen(loadConfig({})).apply([screened!])).toEqual([screened]);
    expect(screenOf({ privacy: { redact_secrets: false } })(event)).toEqual([parseEvent(event)]);
  });

  it('is found by its attribute, and where a completion goes on from its prompt', () => {
    const texts = { prompt_text: `key = "${KEY.slice(0, 8)}`, completion_text: `${KEY.slice(8)}"` };
    expect(
      screenOf()(
        inference('a', texts),
        signal('close', 'b', { attributes: { password: 'abc123' } }),
      ),
    ).toMatchObject([
      { ...BARE, prompt_text: 'key = "********', completion_text: `[REDACTED${'*'.repeat(22)}]"` },
      { attributes: { password: '******' } },
    ]);
  });

  it('takes the tokens of its episode, and of later calls whose text cannot be checked', () => {
    const screen = screenOf();
    const call = (episode: string, fields = {}) =>
      inference(episode, { conversation_id: 'e', ...fields });
    const tool = signal('tool_call', 'e', { name: 'sh', status: 'ok', input: KEY });
    expect(screen(call('before'), call('e'), tool)).toMatchObject([
      { untrainable: null },
      BARE,
      {},
    ]);
    const child = { parent_id: 'e-inference', prefix_length: 5, prompt_suffix_tokens: [1] };
    expect(
      screen(
        call('e', { id: 'child', ...child, prompt_tokens: [] }),
        call('unread'),
        call('clean', { prompt_text: 'a fresh start' }),
        inference('another'),
      ),
    ).toMatchObject([
      { ...BARE, prompt_suffix_tokens: [] },
      BARE,
      { untrainable: null },
      { untrainable: null },
    ]);
  });

  it('does not hide that an edit of it was undone', () => {
    const [before, after] = ['password = "abc123"', 'password = "xyz789"'];
    const check = (current: string) =>
      signal('edit_check', 'e', { edit_id: 'x', before, after, current });
    expect(screenOf()(check(before), check(after))).toMatchObject([
      { survival: 0, before: 'password = "******"', after: 'password = "******"' },
      { survival: 1 },
    ]);
  });

  it("is not cut in two by the SDK's shortening", () => {
    const shortener = new Shortener(2 ** 20);
    const send = (id: string, end: string): unknown => {
      const call = inference('e', { id, prompt_text: 'history '.repeat(100) + end });
      return JSON.parse(serialise(call as OnpolicyEvent, shortener).line);
    };
    send('first', KEY.slice(0, 10));
    expect(send('second', KEY)).toMatchObject({ prompt_text: expect.stringContaining(KEY) });
    expect(send('third', `${KEY} and on`)).toMatchObject({ prompt_suffix_text: ' and on' });
  });
});
