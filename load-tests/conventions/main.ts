// node dist/load-tests/conventions/main.js STYLE FOLDER [TEAMS] [FIRST_SEED]
// Plants three conventions in each simulated team, then none, and counts what is derived.
import { seededRandom } from '../../libs/model/random.js';
import { median } from '../../libs/stats/median.js';
import { pick } from '../chance.js';
import { HABITS, sourcesIn, type Habit } from './team.js';
import { trial } from './trial.js';

const [style = '', folder, teams = '30', first = '1'] = process.argv.slice(2);
if (!Object.hasOwn(HABITS, style) || !folder) {
  throw new Error(`give one of ${Object.keys(HABITS).join(', ')}, and a folder in that style`);
}
const habits: Habit[] = HABITS[style as keyof typeof HABITS];
const sources = sourcesIn(folder, style === 'python' ? '.py' : '.js');

for (const [planted, noise, episodes] of [
  [3, 0.15, 300],
  [0, 0.15, 100],
  [0, 0.4, 100],
] as const) {
  const [waits, missed, invented] = [[] as number[], [] as string[], [] as string[]];
  for (let seed = Number(first); seed < Number(first) + Number(teams); seed++) {
    const random = seededRandom(style, planted, noise, seed);
    const own = new Set<Habit>();
    while (own.size < planted) own.add(pick(habits, random));
    const derived = trial(sources, [...own], { episodes, noise }, random);
    for (const { text } of own) {
      if (derived.has(text)) waits.push(derived.get(text)!);
      else missed.push(text);
      derived.delete(text);
    }
    invented.push(...derived.keys());
  }
  const recovered = { by_100: waits.filter((wait) => wait <= 100).length, in_all: waits.length };
  const found = { episodes, recovered, median_episodes: median(waits), missed, invented };
  console.log(JSON.stringify({ files: sources.length, teams, planted, noise, ...found }));
}
