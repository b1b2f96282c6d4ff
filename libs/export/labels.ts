import type { Example, TextEpisode } from './episodes.js';
import type { Row } from './layouts.js';
import type { Tally } from './tally.js';

export interface Thresholds {
  /** A reward above this is desirable. */
  goodAbove: number;
  /** One below this is undesirable. */
  badBelow: number;
}

/** KTO takes desirable and undesirable examples, and SFT the desirable ones. */
export async function* labelled(
  episodes: AsyncIterable<TextEpisode>,
  format: 'kto' | 'sft',
  { goodAbove, badBelow }: Thresholds,
  tally: Tally,
): AsyncGenerator<Row> {
  const isWanted = ({ reward }: Example): boolean =>
    reward > goodAbove || (format === 'kto' && reward < badBelow);

  for await (const { examples } of episodes) {
    const usable = examples.filter((example) => typeof example !== 'string');
    const wanted = usable.filter(isWanted);
    if (wanted.length > 0) tally.write(wanted.length, 1);
    else if (usable.length > 0) tally.leaveOut(format === 'kto' ? 'neutral' : 'low_reward');
    else tally.leaveOut(examples.find((example) => typeof example === 'string')!);

    for (const { prompt, answer, reward, ...origin } of wanted) {
      const label = format === 'kto' && { label: reward > goodAbove };
      yield { prompt, answers: [answer], columns: { ...label, ...origin }, rewards: { reward } };
    }
  }
}
