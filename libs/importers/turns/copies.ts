import { digest } from '../digest.js';
import { toEpisode, type CheckOf } from './episode.js';
import type { Turn } from './turn.js';

interface Copy {
  file: string;
  events: number;
  endedAt: number;
  digest: string;
}

/**
 * A resumed or forked session repeats earlier episodes, and may complete the last of them. What
 * comes after an episode's first `close` is late, so only the fullest copy may be sent.
 */
export class Copies {
  private readonly fullest = new Map<string, Copy>();

  note(turn: Turn, file: string): void {
    const events = toEpisode(turn, unmeasured);
    const endedAt = Number(events.at(-1)?.at ?? 0);
    const copy = {
      file,
      events: events.length,
      endedAt,
      digest: digest(events.map((e) => digest(e))),
    };
    const rival = this.fullest.get(idOf(turn));
    if (!rival || compare(copy, rival) > 0) this.fullest.set(idOf(turn), copy);
  }

  /** A turn that was never noted has been added to its file since. */
  isChosen(turn: Turn, file: string): boolean {
    return (this.fullest.get(idOf(turn))?.file ?? file) === file;
  }
}

/** To compare copies, it is enough to know that a check can be made, and of when. */
const unmeasured: CheckOf = ({ editId, later, committed }) => {
  const sight = committed ?? later;
  return sight && { id: editId, at: sight.at, survival: 1, weight: 1 };
};

const idOf = (turn: Turn): string => turn.replies[0]!.id;

/** Content breaks a tie, so that the files' names and order decide nothing. */
function compare(a: Copy, b: Copy): number {
  return a.events - b.events || a.endedAt - b.endedAt || Number(a.digest > b.digest);
}
