import { seededRandom } from '../../model/random.js';
import { mean } from '../../stats/mean.js';
import { sum } from '../../stats/sum.js';

export interface Prediction {
  probability: number;
  label: 0 | 1;
}

export interface CalibrationBin {
  from: number;
  to: number;
  /** Of all messages. */
  share: number;
  predicted: number;
  observed: number;
}

const RESAMPLES = 400;

/** The chance that a positive outranks a negative, a tie counting half. Null without both. */
export function areaUnderCurve(predictions: Prediction[]): number | null {
  const sorted = (wanted: number): Float64Array =>
    Float64Array.from(
      predictions.filter(({ label }) => label === wanted).map(({ probability }) => probability),
    ).sort();
  const [negatives, positives] = [sorted(0), sorted(1)];
  if (negatives.length === 0 || positives.length === 0) return null;
  let [below, upTo, wins] = [0, 0, 0];
  for (const positive of positives) {
    while (below < negatives.length && negatives[below]! < positive) below++;
    while (upTo < negatives.length && negatives[upTo]! <= positive) upTo++;
    wins += (below + upTo) / 2;
  }
  return wins / (positives.length * negatives.length);
}

/** The AUC's 95% interval, by resampling whole conversations. */
export function areaInterval(conversations: Prediction[][]): [number, number] | null {
  const random = seededRandom('bootstrap');
  const draw = (): Prediction[] => conversations[Math.floor(random() * conversations.length)]!;
  const areas = Array.from({ length: RESAMPLES }, () => areaUnderCurve(conversations.flatMap(draw)))
    .filter((area) => area !== null)
    .sort((a, b) => a - b);
  if (conversations.length < 2 || areas.length === 0) return null;
  return [areas[Math.floor(0.025 * areas.length)]!, areas[Math.floor(0.975 * areas.length)]!];
}

export function brierScore(predictions: Prediction[]): number {
  return mean(predictions.map(({ probability, label }) => (probability - label) ** 2));
}

/** Bins of equal width, without the empty ones. */
export function calibrationBins(predictions: Prediction[], bins: number): CalibrationBin[] {
  return Array.from({ length: bins }, (_, bin) => {
    const members = predictions.filter(
      ({ probability }) => Math.min(Math.floor(probability * bins), bins - 1) === bin,
    );
    return {
      from: bin / bins,
      to: (bin + 1) / bins,
      share: members.length / predictions.length,
      predicted: mean(members.map(({ probability }) => probability)),
      observed: mean(members.map(({ label }) => label)),
    };
  }).filter(({ share }) => share > 0);
}

/** The gap between predicted and observed rates, averaged over messages. */
export function calibrationError(bins: CalibrationBin[]): number {
  return sum(bins.map(({ share, predicted, observed }) => share * Math.abs(predicted - observed)));
}
