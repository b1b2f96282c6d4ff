import { InputError } from '../errors/errors.js';
import type { Task } from '../gate/suites/task.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { isFeatureTask, type FeatureTask } from './attempt.js';
import type { Side } from './feature.js';
import { Snapshot } from './snapshot.js';

/** By folder. */
export type Snapshots = Map<string, Snapshot>;

/** Those of a file's tasks. Throws an `InputError` for a task of the other side, or with no code. */
export async function openSnapshots(
  file: string,
  tasks: Task[],
  side: Side,
  sandbox: Sandbox,
): Promise<Snapshots> {
  const snapshots: Snapshots = new Map();
  for (const { id, feature } of tasks.filter(isFeatureTask)) {
    if (feature.side !== side) {
      throw new InputError(
        `${file}: "${id}" was made for ${feature.side}.jsonl, and gate and training tasks must not overlap`,
      );
    }
    const snapshot =
      snapshots.get(feature.snapshot) ?? (await Snapshot.open(feature.snapshot, sandbox));
    snapshots.set(feature.snapshot, snapshot);
    if (!snapshot.manifest.files.includes(feature.path)) {
      throw new InputError(`${file}: "${id}" is about ${feature.path}, which its snapshot lacks`);
    }
  }
  return snapshots;
}

/** Tasks that were made into two folders know nothing of each other's sides. */
export function checkApart(training: FeatureTask[], gate: Task[]): void {
  const keysOf = ({ feature: { path, name, fingerprint } }: FeatureTask): string[] =>
    fingerprint === undefined ? [`${path}:${name}`] : [`${path}:${name}`, fingerprint];
  const held = new Map(
    gate.filter(isFeatureTask).flatMap((task) => keysOf(task).map((key) => [key, task.id])),
  );
  for (const task of training) {
    const [twin] = keysOf(task).flatMap((key) => held.get(key) ?? []);
    if (twin === undefined) continue;
    throw new InputError(
      `the training task "${task.id}" and the gate's task "${twin}" are the same function: ` +
        'make both files with one --out',
    );
  }
}
