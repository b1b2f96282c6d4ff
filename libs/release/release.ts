import type {
  BatchSealed,
  CanaryStarted,
  CheckpointEvaluated,
  CheckpointPublished,
  CoverageChanged,
  ModelProposed,
  OperatorRequested,
  PeriodExcluded,
  Topics,
  TrainingFailed,
  TrainingHalted,
} from '../records/types.js';

export type ReleaseEvent = Topics['checkpoints'];

/** The checkpoint that every lineage starts from: the model with no adapter. */
export const BASE = 'base';

/** A trainer's answer to a batch, or a model that is deployed elsewhere. */
export type Checkpoint = CheckpointPublished | ModelProposed;

/** A candidate, and how far it has come. */
export interface Trial {
  phase: 'evaluating' | 'evaluated' | 'canary' | 'awaiting_approval';
  candidate: Checkpoint;
  /** By name. `gate` ends the evaluation, and `canary` is the verdict on the current stage. */
  checks: Partial<Record<string, CheckpointEvaluated>>;
  /** The current stage, while the candidate serves. */
  canary: CanaryStarted | null;
}

export type Cycle = { phase: 'collecting' } | { phase: 'training'; batch: BatchSealed } | Trial;

/** Where one policy stands. It has at most one batch or candidate at a time. */
export interface Release {
  policy: string;
  /** The base model's revision, once a batch or a new lineage has named it. */
  base: string | null;
  /** The promoted checkpoints that were not rolled back, oldest first. */
  lineage: Checkpoint[];
  /** The lineages of earlier base models, by revision, should one of them come back. */
  shelved: Partial<Record<string, Checkpoint[]>>;
  /** When the live checkpoint last became so. */
  liveSince: number;
  /** As the last canary or promotion set it. */
  assignment: Pick<CanaryStarted, 'unit' | 'holdback'>;
  /** When that last changed. Earlier episodes were drawn in other shares. */
  assignedSince: number;
  batches: number;
  /** Episodes that arrived before this can go into no new batch. */
  sealedUntil: number;
  cycle: Cycle;
  /** Each becomes the candidate in its turn, ahead of the next batch. */
  proposals: ModelProposed[];
  /** Promotions and rollbacks that the controller has yet to answer. */
  requests: OperatorRequested[];
  /** A verdict against a checkpoint that still serves. */
  alarm: CheckpointEvaluated | null;
  /** Of the last batch that was answered, if that failed. */
  failure: TrainingFailed | null;
  /** Each of these three holds the release, until an operator acts. */
  halt: TrainingHalted | null;
  pause: OperatorRequested | null;
  outage: CoverageChanged | null;
  /** Episodes that arrived before this say nothing of a signal's usual coverage. */
  coverageSince: number;
  excluded: PeriodExcluded[];
}

export function initialRelease(policy: string): Release {
  return {
    policy,
    base: null,
    lineage: [],
    shelved: {},
    liveSince: 0,
    assignment: { unit: 'user', holdback: 0 },
    assignedSince: 0,
    batches: 0,
    sealedUntil: 0,
    cycle: { phase: 'collecting' },
    proposals: [],
    requests: [],
    alarm: null,
    failure: null,
    halt: null,
    pause: null,
    outage: null,
    coverageSince: 0,
    excluded: [],
  };
}

export function liveOf({ lineage }: Release): string {
  return lineage.at(-1)?.checkpoint ?? BASE;
}

/** The live checkpoint and its parent: those whose episodes are fresh enough to train on. */
export function recentOf({ lineage }: Release): string[] {
  return [BASE, ...lineage.map(({ checkpoint }) => checkpoint)].slice(-2).reverse();
}

/** The trial under way, if there is one and, given a name, it is that checkpoint's. */
export function trialOf({ cycle }: Release, checkpoint?: string | null): Trial | null {
  if (!('candidate' in cycle)) return null;
  return checkpoint === undefined || cycle.candidate.checkpoint === checkpoint ? cycle : null;
}

export function canaryOf(release: Release): CanaryStarted | null {
  return trialOf(release)?.canary ?? null;
}

/** Its place in the lineage, or -1. */
export function positionOf({ lineage }: Release, checkpoint: string | null): number {
  return lineage.findIndex((promoted) => promoted.checkpoint === checkpoint);
}

export function isTrained(checkpoint: Checkpoint): checkpoint is CheckpointPublished {
  return checkpoint.type === 'checkpoint_published';
}

/** Whether it has passed all that must come before any traffic. */
export function isCleared({ checks }: Trial): boolean {
  return checks.gate?.verdict === 'pass' && checks.probe?.verdict === 'pass';
}

/** Why no batch is sealed, and no candidate moves on by itself. Rollbacks are never held. */
export function holdOf({ halt, pause, outage }: Release): string | null {
  if (halt) return `halted: ${halt.reason}`;
  if (outage) return `held: ${outage.reason}`;
  return pause && `paused: ${pause.reason}`;
}

type Period = Pick<PeriodExcluded, 'arrived_from' | 'arrived_until'>;

export function overlap(a: Period, b: Period): boolean {
  return a.arrived_from < b.arrived_until && b.arrived_from < a.arrived_until;
}

/** The name of a policy's nth batch, and of the checkpoint that is trained on it. */
export function namesOf(policy: string, number: number): { batch_id: string; checkpoint: string } {
  const suffix = String(number).padStart(4, '0');
  return { batch_id: `${policy}-batch-${suffix}`, checkpoint: `${policy}-${suffix}` };
}
