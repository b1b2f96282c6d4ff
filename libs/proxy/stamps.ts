// A client hands back each tool call's id. So that id can carry the episode and its checkpoint to
// whichever gateway gets the tool's result. The model server never sees the stamp.
import type { Body, WireToolCall } from '../serving/wire.js';
import { digest } from './ids.js';

const STAMP = /_op([0-9a-f]{24})(\d*)x([0-9a-f]{6})$/;

export interface Stamp {
  episode: string;
  isCheckpoint: (checkpoint: string) => boolean;
}

const tagOf = (checkpoint: string): string => digest(checkpoint).slice(0, 6);

/** `episode` is one that the proxy named. */
export function stamp(id: string, episode: string, checkpoint: string): string {
  return `${id}_op${episode.replace('.', '')}x${tagOf(checkpoint)}`;
}

export function readStamp(id: unknown): Stamp | null {
  const [, episode, choice, tag] = (typeof id === 'string' && STAMP.exec(id)) || [];
  if (!episode) return null;
  return {
    episode: choice ? `${episode}.${choice}` : episode,
    isCheckpoint: (checkpoint) => tagOf(checkpoint) === tag,
  };
}

/** Changes the messages in place. */
export function removeStamps(messages: Body[]): void {
  for (const message of messages) {
    if (typeof message.tool_call_id === 'string') {
      message.tool_call_id = message.tool_call_id.replace(STAMP, '');
    }
    for (const call of (message.tool_calls ?? []) as WireToolCall[]) {
      if (typeof call.id === 'string') call.id = call.id.replace(STAMP, '');
    }
  }
}
