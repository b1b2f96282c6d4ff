import { isPython, textBefore, type Feature } from '../feature.js';

export const FORMS = ['chat', 'completion'] as const;
export type Form = (typeof FORMS)[number];

const MAX_TOKENS = 2048;
const TESTS_NAMED = 10;
const PROMPT_CHARACTERS = 6000;

/** What the model is asked, as the fields of a suite's task. */
export function wordingOf(form: Form, feature: Omit<Feature, 'max_turns'>, text: string): object {
  const { path, name, fails, indent } = feature;
  if (form === 'completion') {
    const before = textBefore(text, feature);
    const cut = before.length - PROMPT_CHARACTERS;
    const prompt = cut > 0 ? before.slice(before.indexOf('\n', cut) + 1) : before;
    // A token for each character is room for a body some three times as long as the original.
    const max_tokens = Math.min(feature.end - feature.start, MAX_TOKENS);
    const next = isPython(path) ? ['def ', 'class ', '@'] : ['}'];
    return {
      prompt,
      sampling: { max_tokens, stop: next.map((word) => `\n${indent}${word}`) },
    };
  }
  const more = fails.length > TESTS_NAMED ? [`and ${fails.length - TESTS_NAMED} more`] : [];
  const content = [
    `The body of \`${name}\` in ${path} is missing. Write it, so that these tests pass and no others break:`,
    ...[...fails.slice(0, TESTS_NAMED), ...more].map((test) => `- ${test}`),
    '',
    `Only your changes to ${path} count. Do not change the tests, and do not look for the old ` +
      'code in version control, caches, build output or installed copies. ' +
      'When you are done, answer without calling a tool.',
  ].join('\n');
  return { messages: [{ role: 'user', content }], sampling: { max_tokens: MAX_TOKENS } };
}
