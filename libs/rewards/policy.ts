import type { Policy } from '../config/config.js';
import type { PolicyDefined } from '../records/types.js';
import { configuredOf } from '../scopes/names.js';

/** A policy that left the configuration while its events were in the log is scored as `default`. */
export function definePolicy(policy: string, policies: Map<string, Policy>): PolicyDefined {
  const { reward, window, max_age, max_events } =
    policies.get(configuredOf(policy)) ?? policies.get('default')!;
  return {
    type: 'policy_defined',
    policy,
    window_ms: window,
    max_age_ms: max_age,
    max_events,
    ...reward,
  };
}
