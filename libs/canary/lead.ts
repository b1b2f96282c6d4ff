// A scope's own checkpoint serves only while it earns more than the shared one.
import type { Comparison } from '../records/types.js';
import { liveOf, rootOf, type Release } from '../release/release.js';
import type { ReleaseSettings } from '../release/settings.js';
import { changeOf } from './wording.js';

/** Until a scope has a promoted checkpoint, the shared one is its incumbent. */
function leadIn({ lineage }: Release, comparisons: Comparison[]): Comparison | undefined {
  const shared = lineage.length > 0 ? 'holdback' : 'incumbent';
  return comparisons.find(({ metric, against }) => metric === 'reward' && against === shared);
}

/** Why a scope's candidate is not surely ahead. Null if it is, and for any other policy. */
export function lackOfLead(release: Release, comparisons: Comparison[]): string | null {
  const lead = leadIn(release, comparisons);
  if (!release.shared || (lead && lead.low > 0)) return null;
  const found = lead ? `, ${changeOf(lead)},` : '';
  return `its reward${found} is not surely above that of the shared ${rootOf(release)}`;
}

/**
 * Why a scope is to fall back, if it is. Each change of checkpoint starts the count again, and a
 * lead cannot show in the first few units. So at first it must be surely behind, and from
 * `review_units` on merely not ahead.
 */
export function findLostLead(
  { release, settings }: { release: Release; settings: ReleaseSettings },
  comparisons: Comparison[],
): string | null {
  const lead = leadIn(release, comparisons);
  if (!release.shared || !settings.scope_adapters || !lead) return null;
  const units = Math.min(lead.units, lead.control_units);
  const isBehind = units >= settings.canary.min_units && lead.high < 0;
  const isLevel = units >= settings.scope_adapters.review_units && lead.change <= 0;
  if (!isBehind && !isLevel) return null;
  const seen = `${lead.units} and ${lead.control_units} ${release.assignment.unit}s`;
  return `${liveOf(release)} is no longer ahead of the shared ${rootOf(release)}: reward ${changeOf(lead)}, in ${seen}`;
}
