import type { KnownModel } from '../model/identity.js';
import type { ModelProposed } from '../records/types.js';
import { decide, disown, type ReleaseCommand } from '../release/decide.js';
import { evolve, follow } from '../release/evolve.js';
import { BASE, isTrained, trialOf, type Checkpoint, type Release } from '../release/release.js';
import type { Releases } from '../release/releases.js';
import type { Mode } from '../release/settings.js';
import { configuredOf } from '../scopes/names.js';

/** Null for the base. Throws for a name that is neither promoted nor the candidate's. */
export function checkpointOf(release: Release, name: string): Checkpoint | null {
  if (name === BASE) return null;
  const found =
    trialOf(release, name)?.candidate ??
    release.lineage.find(({ checkpoint }) => checkpoint === name) ??
    release.shared?.lineage.find(({ checkpoint }) => checkpoint === name);
  if (!found) throw new Error(`${name} is neither promoted nor a candidate of ${release.policy}`);
  return found;
}

export function liveElsewhere({ lineage }: Release): ModelProposed | null {
  const live = lineage.at(-1);
  return live && !isTrained(live) ? live : null;
}

/** What requests can reach now or after the next decision: live, its parent and the candidate. */
export function routableOf(release: Release, mode: Mode): Checkpoint[] {
  const trial = trialOf(release);
  const verdict = trial?.checks.probe?.verdict;
  // Only a policy that releases has a server load what nobody has asked it to.
  const isWanted = trial && (verdict ? verdict === 'pass' : mode === 'release');
  return [...release.lineage.slice(-2).reverse(), ...(isWanted ? [trial.candidate] : [])];
}

/**
 * The command that is due if the release belongs to another base model than this one. `first`
 * stands in for the base of a release that has had no batch.
 */
export function newLineage(
  release: Release,
  model: KnownModel | null,
  at: number,
  first: string | null = null,
): ReleaseCommand | null {
  const base = release.base ?? first;
  // A proposed model that is live bars the batch that would have named the base.
  const isUnnamed = release.base === null && release.lineage.length > 0;
  if (!model?.revision || ((base ?? model.revision) === model.revision && !isUnnamed)) return null;
  const { name, revision } = model;
  const reason = `the base model is ${isUnnamed ? '' : 'now '}${name} (${revision.slice(0, 12)})`;
  return { type: 'start_lineage', base: { base_model: name, base_revision: revision, at, reason } };
}

/** The release as it will be once it follows this model, so that serving need not wait for that. */
function onModel(release: Release, model: KnownModel | null): Release {
  return after(release, newLineage(release, model, release.liveSince));
}

/** As `onModel`, and for a scope also without what it learned from a rolled-back checkpoint. */
export function servingOf(
  releases: Pick<Releases, 'of'>,
  policy: string,
  model: KnownModel | null,
): Release {
  const release = onModel(releases.of(policy), model);
  if (!release.shared) return release;
  const scope = follow(release, onModel(releases.of(configuredOf(policy)), model));
  return after(scope, disown(scope, scope.liveSince));
}

function after(release: Release, command: ReleaseCommand | null): Release {
  return command ? decide(release, command).reduce(evolve, release) : release;
}
