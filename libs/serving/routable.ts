import type { KnownModel } from '../model/identity.js';
import { decide, type ReleaseCommand } from '../release/decide.js';
import { evolve } from '../release/evolve.js';
import { BASE, trialOf, type Checkpoint, type Release } from '../release/release.js';

/** Null for the base. Throws for a name that is neither promoted nor the candidate's. */
export function checkpointOf(release: Release, name: string): Checkpoint | null {
  if (name === BASE) return null;
  const found =
    trialOf(release, name)?.candidate ??
    release.lineage.find(({ checkpoint }) => checkpoint === name);
  if (!found) throw new Error(`${name} is neither promoted nor a candidate of ${release.policy}`);
  return found;
}

/** What requests can reach now or after the next decision: live, its parent and the candidate. */
export function routableOf(release: Release): Checkpoint[] {
  const trial = trialOf(release);
  const hasFailed = trial && !trial.canary && trial.checks.probe?.verdict === 'fail';
  return [
    ...release.lineage.slice(-2).reverse(),
    ...(trial && !hasFailed ? [trial.candidate] : []),
  ];
}

/** The command that is due if the release belongs to another base model than this one. */
export function newLineage(
  { base }: Release,
  model: KnownModel | null,
  at: number,
): ReleaseCommand | null {
  if (!model?.revision || base === null || base === model.revision) return null;
  const { name, revision } = model;
  const reason = `the base model is now ${name} (${revision.slice(0, 12)}), not ${base.slice(0, 12)}`;
  return { type: 'start_lineage', base: { base_model: name, base_revision: revision, at, reason } };
}

/** The release as it will be once it follows this model, so that serving need not wait for that. */
export function onModel(release: Release, model: KnownModel | null): Release {
  const command = newLineage(release, model, release.liveSince);
  return command ? decide(release, command).reduce(evolve, release) : release;
}
