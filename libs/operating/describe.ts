import type { ReleaseEvent } from '../release/release.js';
import type { Hold } from './standing.js';

export function describeHold({ kind, reason }: Hold): string {
  return `${kind === 'coverage' ? 'held' : kind}: ${reason}`;
}

/** An event as a sentence, for a person who has nothing else before them. */
export function describeEvent(event: ReleaseEvent): string {
  const { policy } = event;
  switch (event.type) {
    case 'checkpoint_rolled_back': {
      const { checkpoint, restored, dropped, reason } = event;
      const descendants = dropped.length > 0 ? `, and dropped ${dropped.join(', ')}` : '';
      return `Rolled back ${checkpoint}${descendants}; ${policy} serves ${restored}. Reason: ${reason}`;
    }
    case 'checkpoint_promoted':
      return `Promoted ${event.checkpoint}; ${policy} serves it. Reason: ${event.reason}`;
    case 'checkpoint_rejected':
      return `Rejected ${event.checkpoint}. Reason: ${event.reason}`;
    case 'training_halted':
      return `The training of ${policy} is halted until \`onpolicy resume --policy ${policy}\`. Reason: ${event.reason}`;
    case 'coverage_changed':
      return `Sealing and promotion of ${policy} are held: ${event.reason}`;
    case 'approval_requested': {
      const terms = `--policy ${policy} ${event.checkpoint}`;
      return `${event.checkpoint} awaits \`onpolicy promote ${terms}\` or \`onpolicy rollback ${terms}\`. Reason: ${event.reason}`;
    }
    case 'operator_requested':
      return `An operator asked for ${event.action} of ${event.checkpoint ?? policy}. Reason: ${event.reason}`;
    default: {
      const subject =
        ('checkpoint' in event && event.checkpoint) || ('batch_id' in event && event.batch_id);
      const what = [event.type.replaceAll('_', ' '), subject, 'reason' in event && event.reason];
      return [policy, ...what].filter(Boolean).join(': ');
    }
  }
}
