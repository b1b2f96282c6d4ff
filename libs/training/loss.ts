import type { ModelConfig } from '../model/config.js';
import {
  add,
  clip,
  constant,
  exp,
  less,
  mul,
  neg,
  sub,
  sumLast,
  where,
  type Node,
} from '../model/graph/nodes.js';
import type { TrainingSettings } from './settings.js';

/** One value per generated token, and zeros for padding. */
export interface LossInputs {
  readonly trainerLogprobs: Node;
  readonly servedLogprobs: Node;
  /** The base model's, with no adapter. */
  readonly anchorLogprobs: Node;
  readonly advantages: Node;
  readonly isGenerated: Node;
}

/** For each generated token, a value for each token of its lesson. */
export interface LessonInputs {
  readonly studentLogprobs: Node;
  readonly teacherLogprobs: Node;
  /** One value per generated token: 1 if its inference is targeted, else 0. */
  readonly isTaught: Node;
}

/** One value per generated token. `clipped` is 1 where the reward gives no gradient, else 0. */
export type LossTerms = Readonly<Record<'loss' | 'ratio' | 'clipped', Node> & { hintKl?: Node }>;

/**
 * A loss is part of the graph because its gradient depends on the trainer's logprobs: outside,
 * each step would run the model twice.
 */
export type Objective = (inputs: LossInputs & LessonInputs) => LossTerms;

type LossSettings = Pick<TrainingSettings, 'clip_ratio' | 'max_ratio' | 'kl_weight'>;

/** The clipped, importance-weighted policy gradient, and a pull towards the base model. */
export function policyLoss({
  clip_ratio,
  max_ratio,
  kl_weight,
}: LossSettings): (inputs: LossInputs) => LossTerms {
  return ({ trainerLogprobs, servedLogprobs, anchorLogprobs, advantages, isGenerated }) => {
    const logRatio = sub(trainerLogprobs, servedLogprobs);
    // Clipping leaves the ratio of a penalised token unbounded, so one bad logprob could overflow.
    const cap = constant(Math.log(max_ratio));
    const ratio = exp(clip(logRatio, constant(-Infinity), cap));

    const gain = mul(ratio, advantages);
    const clippedRatio = clip(ratio, constant(1 - clip_ratio), constant(1 + clip_ratio));
    const clippedGain = mul(clippedRatio, advantages);
    const isClipped = less(clippedGain, gain);
    const rewardTerm = neg(where(isClipped, clippedGain, gain));

    // On the policy's own samples, half this square has the gradient of KL(policy ‖ base).
    const drift = mul(sub(trainerLogprobs, anchorLogprobs), isGenerated);
    const anchorTerm = mul(mul(drift, drift), constant(kl_weight / 2));

    const capped = where(less(cap, logRatio), constant(1), constant(0));
    return {
      loss: add(rewardTerm, anchorTerm),
      ratio,
      clipped: where(isClipped, constant(1), capped),
    };
  };
}

/**
 * How many of the teacher's likeliest tokens are kept at each place. Whole distributions for a batch
 * would not fit in memory, and the served token alone would not say what to write instead.
 */
export const lessonWidth = ({ vocabularySize }: ModelConfig): number =>
  Math.min(32, vocabularySize);

/** `policyLoss`, and KL(teacher ‖ student) on the targeted inferences. */
export function hintedLoss(
  settings: LossSettings & Pick<TrainingSettings, 'hint_weight'>,
): Objective {
  return (inputs) => {
    const { studentLogprobs, teacherLogprobs, isTaught } = inputs;
    const [student, teacher] = [exp(studentLogprobs), exp(teacherLogprobs)];
    // The second part sums to 0 over a whole vocabulary. Over a part of one, it keeps each token's
    // term from being negative, and a student that agrees with its teacher at rest.
    const terms = add(mul(sub(teacherLogprobs, studentLogprobs), teacher), sub(student, teacher));
    const hintKl = mul(sumLast(terms), isTaught);
    const usual = policyLoss(settings)(inputs);
    return { ...usual, loss: add(usual.loss, mul(hintKl, constant(settings.hint_weight))), hintKl };
  };
}
