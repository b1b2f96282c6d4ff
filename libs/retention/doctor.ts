import { formatDuration } from '../config/duration.js';
import type { Config } from '../config/config.js';
import type { Finding } from '../doctor/finding.js';

type Kept = Pick<Config, 'retention' | 'artifacts'>;

/** By setting, how long users' text is kept. */
function agesOf({ retention, artifacts }: Kept): [string, number][] {
  return Object.entries({
    'retention.text': Math.min(retention.text, retention.episodes),
    'retention.dead_letters': retention.dead_letters,
    'retention.uploads': retention.uploads,
    'artifacts.retention': artifacts.retention === 'forever' ? Infinity : artifacts.retention,
  });
}

/** The defaults delete nothing, so whoever runs the pipeline has to be told. Null if all text expires. */
export function keptForEver(config: Kept): string | null {
  const unset = agesOf(config).flatMap(([setting, age]) => (age === Infinity ? setting : []));
  return unset.length === 0
    ? null
    : `users' text is kept for ever: give ${unset.join(', ')} a duration, such as 90d`;
}

export function checkRetention(config: Kept): Finding[] {
  const warning = keptForEver(config);
  if (warning) return [{ level: 'warning', subject: 'retention', message: warning }];
  const ages = agesOf(config).map(([setting, age]) => `${setting} ${formatDuration(age)}`);
  return [{ level: 'ok', subject: 'retention', message: ages.join(', ') }];
}
