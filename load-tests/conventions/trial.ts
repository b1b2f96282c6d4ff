import {
  derive,
  episodesBeforeNextLook,
  type Taught,
} from '../../libs/conventions/deriving/derive.js';
import { lessonOf } from '../../libs/conventions/deriving/lesson.js';
import { textOfRule } from '../../libs/conventions/rules.js';
import { conventionSettings } from '../../libs/conventions/settings.js';
import { simulateEdit, type Habit, type Source } from './team.js';

const DEFAULTS = conventionSettings.parse({});
const EPISODES_PER_LOOK = 5;

/** What a scope is told after its episodes. As in a pipeline, what any look derives is kept. */
export function trial(
  sources: readonly Source[],
  habits: readonly Habit[],
  { episodes, noise }: { episodes: number; noise: number },
  random: () => number,
): Map<string, number> {
  const taught: Taught[] = [];
  const derivedAfter = new Map<string, number>();
  let due = 0;
  for (let count = 1; count <= episodes; count++) {
    const { path, ...texts } = simulateEdit(sources, habits, noise, random);
    const lesson = lessonOf(path, texts);
    const ids = { conversation_id: `c${count}`, episode_id: `e${count}`, user_id: null };
    taught.unshift({ ...ids, lessons: lesson ? [lesson] : [] });
    if (count % EPISODES_PER_LOOK > 0 || count < due) continue;
    due = count + episodesBeforeNextLook(count);
    for (const text of derive(taught, DEFAULTS).map(textOfRule)) {
      if (!derivedAfter.has(text)) derivedAfter.set(text, count);
    }
  }
  return derivedAfter;
}
