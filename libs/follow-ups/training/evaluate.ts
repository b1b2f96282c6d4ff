import { featuresOf, predict, type FollowUpModel } from '../model.js';
import { splitByConversation } from './folds.js';
import {
  areaInterval,
  areaUnderCurve,
  brierScore,
  calibrationBins,
  calibrationError,
  type CalibrationBin,
  type Prediction,
} from './metrics.js';
import { trainModel, type Prepared } from './train.js';

const FOLDS = 5;
const BINS = 5;

export interface Outcome extends Prediction {
  conversation: string;
  /** The probability had the client sent no `previous_reply`. */
  withoutReply: number;
}

export interface Figures {
  auc: number | null;
  auc_interval: [number, number] | null;
  auc_without_previous_reply: number | null;
  brier: number;
  calibration_error: number;
  reliability: CalibrationBin[];
}

export function outcomesOf(model: FollowUpModel, examples: Prepared[]): Outcome[] {
  return examples.map((example) => {
    const { conversation, label, embedding } = example;
    const withoutReply = predict(
      model,
      featuresOf({ ...example, previous_reply: null }, embedding),
    );
    return { conversation, label, probability: predict(model, example), withoutReply };
  });
}

/**
 * Scores each message, once in each repeat, with a model whose training and calibration saw nothing
 * of its conversation. `written` joins every fold's training, and is never scored.
 */
export function crossValidate(examples: Prepared[], written: Prepared[], repeats = 1): Outcome[] {
  return Array.from({ length: repeats })
    .flatMap((_, repeat) => splitByConversation(examples, FOLDS, repeat))
    .flatMap(({ training, heldOut }) => outcomesOf(trainModel(training, written), heldOut));
}

export function figuresOf(outcomes: Outcome[]): Figures {
  const conversations = new Map(
    outcomes.map(({ conversation }) => [conversation, [] as Outcome[]]),
  );
  for (const outcome of outcomes) conversations.get(outcome.conversation)!.push(outcome);
  const reliability = calibrationBins(outcomes, BINS);
  return {
    auc: areaUnderCurve(outcomes),
    auc_interval: areaInterval([...conversations.values()]),
    auc_without_previous_reply: areaUnderCurve(
      outcomes.map(({ label, withoutReply }) => ({ label, probability: withoutReply })),
    ),
    brier: brierScore(outcomes),
    calibration_error: calibrationError(reliability),
    reliability,
  };
}
