import type { EventInput } from '../../libs/events/input.js';

/** The one event of its type in the episode `id`, which is a conversation of its own. */
export const event = (type: string, id: string, fields: object = {}): EventInput =>
  ({ type, id: `${id}-${type}`, conversation_id: id, episode_id: id, ...fields }) as EventInput;
