import type { EventInput } from '../libs/events/input.js';

/** A trainable inference that opens the episode `episode` of a conversation of the same name. */
export const inference = (episode: string, fields: object = {}): EventInput => ({
  type: 'inference',
  id: `${episode}-inference`,
  conversation_id: episode,
  episode_id: episode,
  checkpoint: 'base',
  prompt_tokens: [5, 6, 7],
  completion_tokens: [8, 9],
  logprobs: [-0.5, -1.25],
  ...fields,
});

export const signal = (type: string, episode: string, fields: object = {}): EventInput =>
  ({
    type,
    id: `${episode}-${type}`,
    conversation_id: episode,
    episode_id: episode,
    ...fields,
  }) as EventInput;

/** A whole `tab` episode. */
export const completion = (episode: string, outcome: string, fields: object = {}): EventInput[] => [
  inference(episode, { policy: 'tab', ...fields }),
  signal('suggestion', episode, { outcome }),
  signal('close', episode),
];
