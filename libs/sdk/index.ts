// `onpolicy/sdk`. Products load it, so it reaches no native module, and none of the pipeline.
export { Onpolicy, type CheckpointEvent, type FlushOptions } from './onpolicy.js';
export { OnpolicyError, type ErrorCode } from './errors.js';

export type { Reward } from '../records/types.js';
export type { Arm, Assignment, Split } from '../release/assignment.js';
export type { RewardWithTokens } from '../streams/served.js';
export type { FileEdit } from './edit-tracker.js';
export type { Counts } from './emitter.js';
export type { Episode, EpisodeOptions } from './episode.js';
export type { EventType, Fields, OnpolicyEvent } from './events.js';
export type { OnpolicyOptions } from './options.js';
export type { Router, RouterOptions } from './router.js';
export type { Page, RewardOptions, Subscription, SubscriptionOptions } from './subscription.js';
