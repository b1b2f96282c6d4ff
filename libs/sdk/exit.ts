/** Something that holds work which would be lost with the process. */
export interface Unfinished {
  /** The process has nothing else to do. This may keep it alive a while, and must then `release`. */
  beforeExit(): void;
  /** The process is ending at once. */
  exit?(): void;
}

const held = new Set<Unfinished>();
const beforeExit = (): void => [...held].forEach((work) => work.beforeExit());
const exit = (): void => [...held].forEach((work) => work.exit?.());

/** The process has one pair of listeners, and only while there is work. */
export function hold(work: Unfinished): void {
  if (held.size === 0) process.on('beforeExit', beforeExit).on('exit', exit);
  held.add(work);
}

export function release(work: Unfinished): void {
  held.delete(work);
  if (held.size === 0) process.off('beforeExit', beforeExit).off('exit', exit);
}
