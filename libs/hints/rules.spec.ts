import { describe, expect, it } from '@jest/globals';
import { loadConfig } from '../config/load.js';
import { hintsByRule, type Happening } from './rules.js';
import { hintSettings } from './settings.js';
import { byInference } from './stored.js';

const event = (type: string, fields: Partial<Happening> = {}): Happening => ({
  ...{ id: type, type, private: false, refers_to: null, name: null, outcome: null, value: null },
  ...{ text: '', valid_tools: '', ...fields },
});
const step = (id: string) => event('inference', { id });
const invalid = (fields: Partial<Happening>) =>
  event('tool_call', { name: 'read', outcome: 'invalid', ...fields });
const hintsOf = (events: Happening[], settings = {}) =>
  hintsByRule({ inference_ids: ['a', 'b', 'c'], events }, hintSettings.parse(settings));

describe('a rule', () => {
  const TOOLS = 'The tool must be one of: "read", "grep".';
  it.each([
    [
      invalid({ text: 'path must be string.', valid_tools: '["read","grep"]' }),
      `Avoid this error: path must be string. ${TOOLS}`,
    ],
    [
      invalid({ name: 'open', text: 'unknown tool "open"', valid_tools: 'read, grep' }),
      `Avoid this error: unknown tool. ${TOOLS}`,
    ],
    [
      invalid({ name: '', text: 'no JSON', valid_tools: '[1, null]' }),
      'Avoid this error: no JSON.',
    ],
    [invalid({ valid_tools: 'read,grep,' }), TOOLS],
    [
      event('follow_up', { value: 0.5, text: 'Tabs!' }),
      'Answer so that the user need not reply: Tabs!',
    ],
    [event('feedback', { name: 'review', text: ' Check first.\n' }), 'Check first.'],
  ])('words %j', (signal, text) => {
    expect(hintsOf([signal])).toMatchObject([{ text }]);
  });

  it.each([
    [invalid({}), {}],
    [invalid({ text: 'x', private: true }), {}],
    [invalid({ text: 'x', outcome: 'failed' }), {}],
    [invalid({ text: 'x', refers_to: 'an inference that came late' }), {}],
    [invalid({ text: 'x' }), { from: ['feedback'] }],
    [event('follow_up', { value: 0.4, text: 'x' }), {}],
    [event('follow_up', { text: 'x' }), { min_dissatisfied: 0 }],
    [event('feedback', { name: 'thumbs', text: ' ' }), {}],
    [event('feedback', { name: 'thumbs', text: 'x' }), { feedback_names: ['review'] }],
  ])('makes nothing of %j under %j', (signal, settings) => {
    expect(hintsOf([signal], settings)).toEqual([]);
  });

  it('aims at the inference named, else the one before, and a correction at the last', () => {
    const hints = hintsOf([
      ...[step('a'), step('b'), invalid({ text: 'x' })],
      event('follow_up', { value: 1, text: 'y' }),
      ...[step('c'), event('feedback', { text: 'z', refers_to: 'a' })],
    ]);
    expect(hints.map(({ inference_id }) => inference_id)).toEqual(['b', 'c', 'a']);
  });

  it('bounds what one inference is told', () => {
    const texts = ['1', '2', '3', '3', '4', '5'.repeat(5000)];
    const hints = hintsOf(texts.map((text, at) => event('feedback', { id: `f${at}`, text })));
    const episode = { conversation_id: 'c', episode_id: 'e', inference_ids: ['a'] };
    const [hint] = byInference(episode, hints);
    expect(hint!.text).toMatch(/^2\n3\n4\n5{497}\n\[…\]\n5{497}$/);
    expect(hint).toMatchObject({
      sources: ['feedback'],
      signal_ids: ['f1', 'f2', 'f3', 'f4', 'f5'],
    });
  });
});

describe('the settings', () => {
  const load = (policy: object) =>
    loadConfig({ flags: { policies: { p: policy } } }).policies.get('p')!;

  it('give no hints unless asked', () => expect(load({}).hints).toBeUndefined());

  it("keep a teacher's hub id", () => {
    expect(load({ hints: { teacher: 'owner/large' } }).hints?.teacher).toBe('owner/large');
  });

  it.each([
    [{ hints: { every_inference: true } }, 'needs hints.teacher'],
    [{ hints: { teacher: 'a/b' }, trainer: 'external' }, 'as --teacher'],
    [{ hints: { teacher: 'https://huggingface.co/a/b' } }, 'give its id, a/b'],
    [{ hints: { from: ['invalid_calls'] } }, 'invalid_call'],
    [{ hints: { critic: { model: 'm' } } }, 'critic.url'],
  ])('refuse %j', (policy, message) => expect(() => load(policy)).toThrow(message));
});
