// The reward model on Copilot's telemetry. `choose` sees only each programmer's earlier suggestions,
// and `report` predicts the later ones from those.
import { sigmoid } from '../../libs/follow-ups/model.js';
import { seededRandom } from '../../libs/model/random.js';
import { mean } from '../../libs/stats/mean.js';
import { dot } from '../../libs/taste/features.js';
import { fit, FITTING, oddsOf } from '../../libs/taste/fit.js';
import { aucOf, splitByTime } from '../../libs/taste/held-out.js';
import { grouped, type Label } from '../../libs/taste/labels.js';
import { tasteSettings } from '../../libs/taste/settings.js';
import { print, printTable } from '../../services/cli/terminal.js';
import { pick } from '../chance.js';
import { readProgrammers } from './programmers.js';

type Score = (label: Label) => number;
type Statistic = (programmers: Label[][]) => number;

const EARLIER = 0.7;
const PENALTIES = [0.3, 1, 3, 10, 30];
const RESAMPLES = 2000;
const DEFAULTS = { ...FITTING, maxUserShare: tasteSettings.parse({}).max_user_share };

const byProgrammer = (labels: Label[]): Label[][] => [
  ...grouped(labels, ({ scope }) => scope).values(),
];

const overall =
  (score: Score): Statistic =>
  (programmers) =>
    aucOf(programmers.flat(), score)!;

/** Over those who both accepted and rejected. */
const within =
  (score: Score): Statistic =>
  (programmers) =>
    mean(programmers.flatMap((own) => aucOf(own, score) ?? []));

/** Fits on the first half of the earlier part and on its first three quarters, and predicts the rest. */
async function choose(file: string): Promise<void> {
  const [earlier] = splitByTime((await readProgrammers(file, false)).labels, EARLIER);
  const splits = [0.5, 0.75].map((share) => splitByTime(earlier, share));
  const lossWith = (pooledPenalty: number, scopeBiasPenalty: number): number =>
    mean(
      splits.flatMap(([seen, unseen]) => {
        const weights = fit(seen, { ...DEFAULTS, pooledPenalty, scopeBiasPenalty });
        return unseen.map(({ scope, vector, target }) => {
          const liked = sigmoid(oddsOf(weights, scope, vector));
          return -Math.log(target === 1 ? liked : 1 - liked);
        });
      }),
    );
  print('Log loss, by the pooled penalty (rows) and that of a scope’s bias (columns):');
  printTable(
    ['', ...PENALTIES.map(String)],
    PENALTIES.map((pooled) => [
      pooled,
      ...PENALTIES.map((own) => lossWith(pooled, own).toFixed(4)),
    ]),
  );
}

/** With its 95% interval, by resampling programmers. */
function estimated(statistic: Statistic, programmers: Label[][]): string {
  const random = seededRandom('programmers');
  const draw = (): Label[] => pick(programmers, random);
  const draws = Float64Array.from({ length: RESAMPLES }, () => statistic(programmers.map(draw)));
  const [low, high] = [0.025, 0.975].map((at) => draws.sort()[Math.floor(at * RESAMPLES)]!);
  return `${statistic(programmers).toFixed(3)} (${low!.toFixed(3)} to ${high!.toFixed(3)})`;
}

async function report(file: string, useConfidence: boolean): Promise<void> {
  const { labels, confidenceIn: copilot } = await readProgrammers(file, useConfidence);
  const [earlier, later] = splitByTime(labels, EARLIER);
  const weights = fit(earlier, DEFAULTS);
  const once = (score: Score): Score => {
    const scores = new Map(later.map((label) => [label, score(label)]));
    return (label) => scores.get(label)!;
  };
  const pooled = once(({ vector }) => dot(vector, weights.pooled));
  const personal = once(({ scope, vector }) => oddsOf(weights, scope, vector));
  const programmers = byProgrammer(later);
  const row = (name: string, score: Score, less?: Score): string[] => [
    name,
    ...[overall, within].map((auc) =>
      estimated((some) => auc(score)(some) - (less ? auc(less)(some) : 0), programmers),
    ),
  ];
  const mixed = programmers.filter((own) => aucOf(own, copilot) !== null).length;
  print(
    `use_confidence: ${useConfidence}. Fitted on ${earlier.length} suggestions, and tried on ` +
      `${later.length} of ${programmers.length} programmers, of whom ${mixed} gave both verdicts.`,
  );
  printTable(
    ['', 'AUC', 'mean AUC within a programmer'],
    [
      row("Copilot's confidence", copilot),
      row('pooled', pooled),
      row('personal', personal),
      row('personal less pooled', personal, pooled),
      row('personal less Copilot', personal, copilot),
    ],
  );
}

const [step, file] = process.argv.slice(2);
if (step === 'choose' && file) await choose(file);
else if (step === 'report' && file) for (const use of [false, true]) await report(file, use);
else throw new Error('give `choose` or `report`, and then the file of telemetry');
