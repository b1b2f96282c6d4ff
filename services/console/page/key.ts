// The key that the page sends. It lasts as long as the tab, and is never in a URL or a cookie.
import { useSyncExternalStore } from 'react';

export interface Session {
  key: string | null;
  /** Whether the gateway has answered 401 to that. */
  isRefused: boolean;
}

/** Several gateways may share an origin, each under a path. */
const ITEM = `onpolicy key ${location.pathname}`;

/** A browser may forbid storage. The key then lasts until the page is loaded again. */
function stored<T>(act: (storage: Storage) => T): T | null {
  try {
    return act(sessionStorage);
  } catch {
    return null;
  }
}

let session: Session = { key: stored((storage) => storage.getItem(ITEM)), isRefused: false };
const listeners = new Set<() => void>();

function change(next: Session): void {
  session = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useSession = (): Session => useSyncExternalStore(subscribe, () => session);

export const currentKey = (): string | null => session.key;

export function setKey(key: string | null): void {
  stored((storage) => (key === null ? storage.removeItem(ITEM) : storage.setItem(ITEM, key)));
  change({ key, isRefused: false });
}

/** An answer may come after its key was replaced. */
export function noteRefusal(key: string | null): void {
  if (key === session.key && !session.isRefused) change({ key, isRefused: true });
}
