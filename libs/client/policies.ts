import { InputError } from '../errors/errors.js';
import { hintFor, quote } from '../errors/spelling.js';
import type { Client } from './client.js';

/** Refuses a policy that the pipeline has not got, and never had. */
export async function checkPolicy(client: Client, policy: string | undefined): Promise<void> {
  if (policy === undefined) return;
  const configured = (await client.status()).policies.map(({ name }) => name);
  if (configured.includes(policy)) return;
  const used = await client.rows<{ policy: string }>('SELECT policy FROM reward_definitions');
  const known = [...new Set([...configured, ...used.map((row) => row.policy)])];
  if (!known.includes(policy)) {
    throw new InputError(`--policy: there is no ${quote(policy)}; ${hintFor(policy, known)}`);
  }
}
