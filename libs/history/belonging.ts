/**
 * The query of some conversations' observations, each with the episode that it `belongs_to` and its
 * `placement`. The rewarder forgets an episode after its horizon, and takes what comes later for an
 * orphan. The warehouse still knows the event that such a signal names.
 */
export function placedObservations(conversations: string): string {
  // A placement counts only if it is that of the event's first copy.
  const placed = `
    SELECT observed.*, coalesce(observed.episode_id, placed_in) AS known_episode, placement
    FROM (SELECT * FROM raw_observations FINAL WHERE ${conversations}) AS observed
    LEFT JOIN (
      SELECT conversation_id, id, arrived_at, episode_id AS placed_in, outcome AS placement
      FROM raw_placements FINAL WHERE ${conversations}
    ) AS placements USING (conversation_id, id, arrived_at)`;
  return `
    SELECT events.*, coalesce(known_episode, referred_episode) AS belongs_to
    FROM (${placed}) AS events
    LEFT JOIN (
      SELECT conversation_id, toNullable(id) AS refers_to, known_episode AS referred_episode
      FROM (${placed})
    ) AS referred USING (conversation_id, refers_to)`;
}

export type Timeliness = 'counted' | 'late' | 'orphaned';

/** Whatever came after the close is late, whether or not the rewarder still knew the episode. */
export function timelinessOf(placement: string, arrivedAt: number, closedAt: number): Timeliness {
  if (placement === 'late' || arrivedAt > closedAt) return 'late';
  return placement === 'orphaned' ? 'orphaned' : 'counted';
}
