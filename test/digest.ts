export const VIEWS = [
  'conventions',
  ...['episodes', 'episode_rewards', 'inferences', 'signals', 'signal_bodies', 'placements'],
  ...['ledger', 'checkpoint_events', 'batches', 'reward_definitions', 'dead_letters', 'hints'],
  'taste_models',
];

const digestOf = (view: string): string =>
  `SELECT '${view}' AS name, count() AS rows, toString(sum(cityHash64(toString(tuple(*))))) AS hash FROM ${view}`;

/** A row for each view, which changes if any of its cells does. */
export const EVERYTHING = `SELECT * FROM (${VIEWS.map(digestOf).join(' UNION ALL ')}) ORDER BY name`;
