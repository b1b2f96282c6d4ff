import { existsSync } from 'node:fs';
import type { FollowUp } from './features.js';
import { modelPath, readModels, SHIPPED_FOLDER, type VersionedModel } from './model-folder.js';
import { featuresOf, predict } from './model.js';
import type { FollowUpSettings } from './settings.js';

/**
 * Scores with the small model, at once and in this thread: for a text that will not reach the scorer.
 * Only scorers must have the folder of `follow_ups.model`, so elsewhere the shipped one may stand in.
 */
export function quickScorer({ model: own }: FollowUpSettings): (message: FollowUp) => number {
  let small: VersionedModel | undefined;
  return (message) => {
    small ??= readModels({
      classifier: 'small',
      model: own && existsSync(modelPath(own, 'small')) ? own : SHIPPED_FOLDER,
    }).small;
    return predict(small.model, featuresOf(message));
  };
}
