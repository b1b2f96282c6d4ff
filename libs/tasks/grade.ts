import type { Feature } from './feature.js';
import type { Snapshot, TestRun } from './snapshot.js';

export interface Grade {
  /** Empty if it passed. */
  failed: string[];
  run: TestRun;
}

/** Tests the feature's file as an attempt left it. Nothing else of the attempt is taken. */
export async function gradeFile(
  snapshot: Snapshot,
  { path, fails }: Pick<Feature, 'path' | 'fails'>,
  text: string,
  signal: AbortSignal,
): Promise<Grade> {
  const once = async (): Promise<Grade> => {
    const run = await snapshot.test({ [path]: text }, signal);
    return { run, failed: snapshot.faultsIn(run) };
  };
  const first = await once();
  // Tests that never needed the feature are more likely flaky than broken by it.
  const own = new Set(fails);
  const isDoubtful = first.failed.length > 0 && !first.failed.some((name) => own.has(name));
  return isDoubtful ? once() : first;
}
