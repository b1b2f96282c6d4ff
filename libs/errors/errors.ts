import { withoutSecrets } from './secrets.js';

/** A fault in what the caller gave: shown as its message alone, and answered with a 400. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

/** The message of anything thrown, followed by those of its causes. It holds no secret. */
export function describeError(error: unknown): string {
  if (typeof error !== 'object' || error === null || !('message' in error))
    return withoutSecrets(String(error));
  const message = withoutSecrets(String(error.message));
  const cause = 'cause' in error && error.cause != null ? describeError(error.cause) : '';
  return message.includes(cause) ? message : `${message}: ${cause}`;
}

/** The `code` of a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return typeof error === 'object' && error !== null && 'code' in error
    ? String(error.code)
    : undefined;
}
