import { isDeepStrictEqual } from 'node:util';
import { withEmptyBody, withoutFeature, type Body } from '../feature.js';
import type { Snapshot } from '../snapshot.js';

export type Flaw = 'untested' | 'trivial' | 'breaks_most' | 'hangs' | 'flaky';

/** The tests that fail each time that the body is deleted, and pass once it is restored. */
export async function validate(
  snapshot: Snapshot,
  body: Body,
  signal: AbortSignal,
): Promise<string[] | Flaw> {
  const original = await snapshot.read(body.path);
  const failing = async (text: string): Promise<string[] | null> => {
    const run = await snapshot.test({ [body.path]: text }, signal);
    return run.exceeded ? null : snapshot.failedIn(run);
  };
  const deleted = withoutFeature(original, body);
  const fails = await failing(deleted);
  if (!fails) return 'hangs';
  if (fails.length === 0) return 'untested';
  if (fails.length > snapshot.manifest.tests.length / 2) return 'breaks_most';
  // Tests that only need it not to throw would pay for deleting the stub.
  const emptied = await failing(withEmptyBody(original, body));
  if (emptied?.length === 0) return 'trivial';
  const isSteady =
    (await failing(original))?.length === 0 && isDeepStrictEqual(await failing(deleted), fails);
  return isSteady ? fails : 'flaky';
}
