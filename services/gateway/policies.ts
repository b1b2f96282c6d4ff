import { NotFoundException } from '@nestjs/common';
import type { Config, Policy } from '../../libs/config/config.js';
import { hintFor, quote } from '../../libs/errors/spelling.js';
import type { Policies } from '../../libs/scopes/policies.js';

/** The configured policy that a route's path names, or a 404. */
export function policyNamed({ policies }: Config, name: string): Policy {
  const policy = policies.get(name);
  if (policy) return policy;
  const hint = hintFor(name, [...policies.keys()]);
  throw new NotFoundException(`${quote(name)} is not a policy; ${hint}`);
}

/** The same, for a route that takes a scope's policy too. */
export function anyPolicyNamed(config: Config, policies: Policies, name: string): Policy {
  return policies.get(name) ?? policyNamed(config, name);
}
