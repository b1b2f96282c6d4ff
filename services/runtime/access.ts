// Which keys each listener of a process knows, and whether it demands one.
import { Keyring } from '../../libs/access/keyring.js';
import { hashKey, newKey, type StoredKey } from '../../libs/access/keys.js';
import { isLoopback } from '../../libs/access/origin.js';
import { configuredKeys } from '../../libs/access/settings.js';
import type { Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import type { Access } from './guard.js';
import type { Process } from './parts.js';

const requiresKeys = ({ access, host }: Config): boolean => access.required ?? !isLoopback(host);

const samplerKey = (key: string): StoredKey => ({
  name: '(model)',
  roles: ['admin'],
  hash: hashKey(key),
});

/** Of the listener on `host` and `port`. Throws if that would serve nobody. */
export function openAccess({ config, logger, services }: Process): Access {
  const { access, host, data, model } = config;
  const isSampler = services.every((name) => name === 'sampler');
  const required = requiresKeys(config);
  // Services share their settings, so a lone sampler takes the key that the others will send it.
  const given = isSampler && model.api_key ? [samplerKey(model.api_key)] : [];
  const keyring = new Keyring([...configuredKeys(access), ...given], {
    data,
    onFault: (message) => logger.error(message),
  });
  if (!required && !isLoopback(host)) {
    logger.warn(`access.required is false: whoever can reach ${host} can do anything`);
  }
  if (required && keyring.isEmpty) {
    const why = access.required ? 'access.required is true' : `${host} is not loopback`;
    const advice =
      `${why}, so callers need keys, and there is none. Make one with ` +
      `\`onpolicy keys create NAME --roles admin --data ${data}\`, or give its hash in access.keys. ` +
      'On a private network, access.required: false does without';
    if (isSampler || services.includes('gateway')) throw new InputError(advice);
    logger.warn(`/metrics answers nobody: ${advice}`);
  }
  return { required, keyring };
}

/** Where the gateway demands keys, the sampler within its process must be no way around them. */
export function innerSamplerAccess(config: Config): { access?: Access; api_key?: string } {
  if (!requiresKeys(config)) return {};
  const api_key = newKey();
  return { api_key, access: { required: true, keyring: new Keyring([samplerKey(api_key)]) } };
}
