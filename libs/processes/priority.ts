import { getPriority, setPriority } from 'node:os';

const NICENESS = 5;
const NICEST = 19;

/** Puts a process, or else this one, behind this one. An unprivileged user cannot raise a priority. */
export function lowerPriority(pid = 0): void {
  setPriority(pid, Math.min(getPriority() + NICENESS, NICEST));
}
