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

export type ReleaseEvent = Exclude<Topics['checkpoints'], { type: 'tombstone' }>;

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

/** What a scope's release knows of its parent's. */
export interface Shared extends Pick<Release, 'lineage' | 'shelved' | 'liveSince' | 'halt'> {
  hold: string | null;
}

/** Where one policy stands. It has at most one batch or candidate at a time. */
export interface Release {
  policy: string;
  /** These two are null but for a scope's policy. */
  foundedAt: number | null;
  shared: Shared | null;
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
    foundedAt: null,
    shared: null,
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

/** What serves with an empty lineage, and the holdback: the base or, in a scope, the shared one. */
export function rootOf({ shared }: Release): string {
  return shared?.lineage.at(-1)?.checkpoint ?? BASE;
}

/** Undefined for the base. */
export function liveCheckpointOf({ lineage, shared }: Release): Checkpoint | undefined {
  return lineage.at(-1) ?? shared?.lineage.at(-1);
}

export function liveOf(release: Release): string {
  return liveCheckpointOf(release)?.checkpoint ?? BASE;
}

/** What an answer must be trained from. A scope's open batch outlasts a shared promotion. */
export function parentDueOf(release: Release): string {
  return release.cycle.phase === 'training' ? release.cycle.batch.parent : liveOf(release);
}

/** Nothing can be trained from a model that is deployed elsewhere. */
export function isTrainable(release: Release): boolean {
  const live = liveCheckpointOf(release);
  return release.lineage.every(isTrained) && (!live || isTrained(live));
}

/** The shared checkpoint that a scope's own were trained from, if it has been rolled back since. */
export function lostOriginOf({ shared, lineage, cycle }: Release): string | null {
  if (!shared) return null;
  const first =
    lineage[0] ?? ('batch' in cycle ? cycle.batch : 'candidate' in cycle ? cycle.candidate : null);
  if (!first || !('parent' in first) || first.parent === BASE) return null;
  const stands = [shared.lineage, ...Object.values(shared.shelved)].some((promoted) =>
    promoted?.some(({ checkpoint }) => checkpoint === first.parent),
  );
  return stands ? null : first.parent;
}

/** The live checkpoint and its parent: those whose episodes are fresh enough to train on. */
export function recentOf({
  lineage,
  shared,
}: Pick<Release, 'lineage'> & Partial<Pick<Release, 'shared'>>): string[] {
  const promoted = [...(shared?.lineage.slice(-2) ?? []), ...lineage];
  return [BASE, ...promoted.map(({ checkpoint }) => checkpoint)].slice(-2).reverse();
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
export function holdOf({ halt, pause, outage, shared }: Release): string | null {
  if (halt) return `halted: ${halt.reason}`;
  if (outage) return `held: ${outage.reason}`;
  return pause ? `paused: ${pause.reason}` : (shared?.hold ?? null);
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
