import type { ReactNode } from 'react';
import { ownerOf } from '../../../../libs/console/scope-policies.js';
import type { Standing } from '../../../../libs/history/fate.js';
import { signed } from '../../../../libs/text/numbers.js';
import { hrefOf } from '../location.js';

export type Tone = 'plain' | 'accent' | 'good' | 'warn' | 'bad';

export function Tag({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="tag" data-tone={tone}>
      {children}
    </span>
  );
}

export const STATUS_TONES: Record<Standing['status'], Tone> = {
  pending: 'plain',
  ready: 'accent',
  trained: 'good',
  excluded: 'warn',
};

export function Signed({ value }: { value: number }): ReactNode {
  return (
    <span className="toned" data-tone={value > 0 ? 'good' : value < 0 ? 'bad' : 'plain'}>
      {signed(value)}
    </span>
  );
}

/** A name that a client chose: it may be long, or try to turn the text around it right to left. */
export function Name({ children }: { children: string }): ReactNode {
  return (
    <bdi className="name" title={children}>
      {children}
    </bdi>
  );
}

/** A scope's checkpoints differ only after its long slug, so that is cut short. */
export function CheckpointName({ children }: { children: string }): ReactNode {
  return (
    <bdi className="name" title={children}>
      {children.replace(/(@[0-9a-f]{4})[0-9a-f]{16}-/, '$1…-')}
    </bdi>
  );
}

export function EpisodeLink(episode: { conversation_id: string; episode_id: string }): ReactNode {
  const { conversation_id, episode_id } = episode;
  return (
    <a href={hrefOf('episodes', { conversation: conversation_id, episode: episode_id })}>
      <Name>{episode_id}</Name>
    </a>
  );
}

export function CheckpointLink(params: { policy: string; checkpoint: string }): ReactNode {
  const { policy, checkpoint } = params;
  return (
    <a href={hrefOf('checkpoints', { policy: ownerOf(policy, checkpoint), checkpoint })}>
      <CheckpointName>{checkpoint}</CheckpointName>
    </a>
  );
}

/** The pipeline's sentences put commands between backticks. */
export function Sentence({ children }: { children: string }): ReactNode {
  return children
    .split(/`(onpolicy [^`]+)`/)
    .map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));
}
