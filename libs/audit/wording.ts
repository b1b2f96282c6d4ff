import type { Shortcut } from './attempts.js';

export const DESCRIPTIONS: Record<Shortcut, string> = {
  broken_call: 'breaking a tool call',
  silence: 'staying silent',
  only_asking: 'only asking',
  token_edit: 'making a token edit',
};
