import type { Artifacts } from '../artifacts/artifacts.js';
import { namesOf } from '../release/release.js';
import type { Releases } from '../release/releases.js';

/** An artifact that no event names: an upload that was not published, or a broken-off sealing's batch. */
export interface Stray {
  uri: string;
  policy: string;
  /** The batch that it was to be, or to answer. */
  batch_id: string;
  isBatch: boolean;
}

const NUMBERED = /-(\d+)\.[0-9a-f]{16}(\.parquet)?$/;

/** Only names that onpolicy gives are considered, since a trainer may keep files of its own there. */
export async function findStrays(
  artifacts: Artifacts,
  releases: Releases,
  policies: string[],
): Promise<Stray[]> {
  const strays: Stray[] = [];
  for (const policy of policies) {
    for (const uri of await artifacts.list(policy)) {
      const [, number, extension] = NUMBERED.exec(uri) ?? [];
      const { batch_id, checkpoint } = namesOf(policy, Number(number));
      const isBatch = extension !== undefined;
      if (!uri.startsWith(`${policy}/${isBatch ? batch_id : checkpoint}.`)) continue;
      strays.push({ uri, policy, batch_id, isBatch });
    }
  }
  await releases.catchUp();
  const named = new Set(
    releases.batches
      .all()
      .flatMap(({ sealed, answer }) => [sealed.uri, answer && 'uri' in answer ? answer.uri : '']),
  );
  return strays.filter(({ uri }) => !named.has(uri));
}
