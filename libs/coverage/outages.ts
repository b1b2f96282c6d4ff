import type { CoverageSettings } from './settings.js';
import { evidenceOfChange, Window, type Slice } from './window.js';

/** A period in which a signal was far scarcer than just before it, or just after. */
export interface Outage {
  arrived_from: number;
  arrived_until: number;
  usual: number;
  found: number;
}

interface Limits extends Pick<CoverageSettings, 'drop' | 'min_units'> {
  /** The drop must hold over a full window: where coverage is low, a few units can lack it by chance. */
  mustLast?: boolean;
}

/** Chance gives this much to about one comparison in two million, and a check makes thousands. */
const EVIDENCE = 12;
/**
 * A window stops growing once this many units should have the signal. That is enough to show a sharp
 * change, and a longer window would take a slow one for sharp.
 */
const ENOUGH = 50;
/** A stretch with this many more signals than an outage could have ends it. */
const RECOVERY = 10;
/** A new checkpoint may well draw fewer follow-ups or ratings, but hardly none at all. */
const VANISHED = 0.95;

/**
 * The first outage among the slices that arrived from `since`. Earlier ones only show what is usual.
 * A checkpoint is compared with itself, so that what the model has learned is no outage.
 */
export function firstOutage(slices: Slice[], since: number, limits: Limits): Outage | null {
  const checkpoints = new Set(slices.flatMap(({ cells }) => cells.map((cell) => cell.checkpoint)));
  const outages = [
    ...outagesIn(slices, since, {
      ...limits,
      drop: Math.max(limits.drop, VANISHED),
      mustLast: true,
    }),
    ...[...checkpoints].flatMap((name) => outagesIn(servedBy(name, slices), since, limits)),
  ].sort((a, b) => a.arrived_from - b.arrived_from);
  const [first, ...others] = outages;
  if (!first) return null;
  // Each checkpoint, and each direction, may have seen a part of the same outage.
  const arrived_until = others.reduce(
    (until, other) => (other.arrived_from <= until ? Math.max(until, other.arrived_until) : until),
    first.arrived_until,
  );
  return { ...first, arrived_until };
}

function servedBy(name: string, slices: Slice[]): Slice[] {
  return slices
    .map((slice) => ({ ...slice, cells: slice.cells.filter((cell) => cell.checkpoint === name) }))
    .filter(({ cells }) => cells.length > 0);
}

/** An outage that was under way from the first shows only by its end: a drop, with time reversed. */
function outagesIn(slices: Slice[], since: number, limits: Limits): Outage[] {
  const recent = slices.filter(({ arrived_from }) => arrived_from >= since);
  return [
    findDrop(slices, slices.length - recent.length, limits),
    findDrop(recent.toReversed(), 0, limits),
  ].filter((outage) => outage !== null);
}

function findDrop(slices: Slice[], first: number, limits: Limits): Outage | null {
  const { drop, min_units, mustLast } = limits;
  if (!slices.some(({ cells }) => cells.some(({ covered }) => covered > 0))) return null;
  for (let edge = first; edge < slices.length; edge++) {
    const before = new Window();
    for (let at = edge - 1; at >= 0 && before.covered < ENOUGH; at--) before.add(slices[at]!);
    if (before.units < min_units) continue;
    const after = new Window();
    for (let at = edge, isFull = false; !isFull; at++) {
      after.add(slices[at]!);
      isFull = at === slices.length - 1 || after.units * before.share >= ENOUGH;
      if (mustLast && !isFull) continue;
      const isSharp = after.units >= min_units && after.share <= before.share * (1 - drop);
      if (isSharp && evidenceOfChange(before, after) >= EVIDENCE) {
        return delimit(slices.slice(first), at - first, before.share, after.share);
      }
    }
  }
  return null;
}

/**
 * Widens the slice at which a drop became clear to the run that is, on balance, nearer to the low
 * share than to the usual one. An outage begins and ends inside a slice, so a neighbour that is below
 * the usual share goes with it.
 */
function delimit(slices: Slice[], clear: number, usual: number, low: number): Outage {
  const windows = slices.map((slice) => new Window([slice]));
  const deficits = windows.map(({ units, covered }) => (units * (usual + low)) / 2 - covered);
  let start = clear - reach(deficits.slice(0, clear).reverse());
  let end = clear + reach(deficits.slice(clear + 1));
  const found = new Window(slices.slice(start, end + 1)).share;
  if (start > 0 && windows[start - 1]!.share < usual) start--;
  if (end + 1 < slices.length && windows[end + 1]!.share < usual) end++;
  const ends = [slices[start]!, slices[end]!];
  return {
    arrived_from: Math.min(...ends.map(({ arrived_from }) => arrived_from)),
    arrived_until: Math.max(...ends.map(({ arrived_until }) => arrived_until)),
    usual,
    found,
  };
}

/** How many of the first deficits give the largest sum, short of a clear recovery. */
function reach(deficits: number[]): number {
  let [total, most, count] = [0, 0, 0];
  for (const [at, deficit] of deficits.entries()) {
    total += deficit;
    if (total > most) [most, count] = [total, at + 1];
    if (total < most - RECOVERY) break;
  }
  return count;
}
