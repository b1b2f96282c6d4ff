import type { Listing } from './queries.js';

export const LISTED_STATUSES = ['ready', 'trained', 'excluded'] as const;

export const MOST_PAGES = 10;

const TEXT_FILTERS = ['policy', 'checkpoint', 'user_id', 'conversation_id'] as const;

/** Anyone can write a link, so only what a listing knows of it goes on to become SQL. */
export function listingOf(
  params: Partial<Record<string, string>>,
): Listing & Required<Pick<Listing, 'order' | 'pages'>> {
  const filters: Listing = {};
  for (const name of TEXT_FILTERS) if (params[name]) filters[name] = params[name];
  const status = LISTED_STATUSES.find((known) => known === params.status);
  return {
    ...filters,
    ...(status && { status }),
    order: params.order === 'best' || params.order === 'worst' ? params.order : 'newest',
    pages: Math.min(Math.max(Math.floor(Number(params.pages)) || 1, 1), MOST_PAGES),
  };
}
