import { statSync } from 'node:fs';
import { resolve } from 'node:path';

/** A model on the Hugging Face hub. */
export interface HubModel {
  /** `owner/name` */
  readonly id: string;
  /** A branch, a tag or a commit. */
  readonly revision: string;
}

const WORD = String.raw`\w[\w.-]*`;
const SOURCE = new RegExp(`^((${WORD})/${WORD})(?:@(${WORD}(?:/${WORD})*))?$`);
const SNAPSHOT = /[/\\]models--([^/\\]+)[/\\]snapshots[/\\][\da-f]{40}$/;

/**
 * The hub model that `owner/name` or `owner/name@revision` stands for, or null for a folder. Where
 * a folder `owner` exists it is a path, so that a slip in one never fetches a stranger's model.
 */
export function parseHubSource(source: string, base = '.'): HubModel | null {
  const [, id, owner, revision] = SOURCE.exec(source) ?? [];
  if (!id) return null;
  const local = statSync(resolve(base, revision ? source : owner!), { throwIfNoEntry: false });
  return local?.isDirectory() ? null : { id, revision: revision ?? 'main' };
}

/** The id of the model that a folder in the hub's cache holds. */
export function hubIdOf(dir: string): string | undefined {
  return SNAPSHOT.exec(resolve(dir))?.[1]?.replace('--', '/');
}
