// A view is all in the address's fragment, such as `#/episodes?order=worst`. So every view has a
// link, no page takes a path from the API, and what a link holds reaches no server's log.
import { useSyncExternalStore } from 'react';

export type PageName = 'overview' | 'checkpoints' | 'episodes' | 'rewards' | 'scopes' | 'sql';

export type Params = Partial<Record<string, string>>;

export function hrefOf(page: PageName, params: Params = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]);
  return given.length > 0 ? `#/${page}?${new URLSearchParams(given).toString()}` : `#/${page}`;
}

export function go(page: PageName, params: Params): void {
  location.hash = hrefOf(page, params);
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

export function useLocation(): { page: string; params: Params } {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, page, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash)!;
  const given = [...new URLSearchParams(query)].filter(([, value]) => value !== '');
  return { page: page === '' ? 'overview' : page!, params: Object.fromEntries(given) };
}
