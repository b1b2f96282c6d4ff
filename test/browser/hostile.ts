import type { EventInput } from '../../libs/events/input.js';

/** Text that must stay text: in the page, in a link, in SQL and in a spreadsheet. */
export const HOSTILE = {
  conversation: "c' OR 1=1 --\\",
  episode: '<img src=x onerror=alert(1)>&a=#b?c%zz',
  user: "=1+1'\\",
  checkpoint: '"><script>alert(2)</script>',
  prompt: `${'x'.repeat(30_000)}\n</pre><iframe src="/health"></iframe> né 😀`,
  completion: '[link](javascript:alert(3)) {{7*7}}',
  followUp: `@SUM(1,"2")\nNo, that is wrong. <b>${'undo it '.repeat(50)}</b>`,
};

const ids = { conversation_id: HOSTILE.conversation, episode_id: HOSTILE.episode };

/** Under the `agent` preset it earns 0.5 for its edit, less 0.5 and 0.25. */
export const HOSTILE_TURN: EventInput[] = [
  {
    ...{ type: 'inference', id: 'call', ...ids, user_id: HOSTILE.user },
    checkpoint: HOSTILE.checkpoint,
    prompt_text: HOSTILE.prompt,
    completion_text: HOSTILE.completion,
  },
  { type: 'tool_call', id: 'tool', ...ids, name: 'bash', status: 'declined', input: 'ls -l' },
  { type: 'edit', id: 'edit', ...ids, path: 'src/<main>.ts' },
  { type: 'edit_check', id: 'check', ...ids, edit_id: 'edit', survival: 0.5 },
  { type: 'follow_up', id: 'reply', ...ids, text: HOSTILE.followUp, dissatisfied: 1 },
  { type: 'close', id: 'close', ...ids },
];
