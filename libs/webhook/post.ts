import { createHmac } from 'node:crypto';
import { errorCode } from '../errors/errors.js';
import type { WebhookSettings } from './settings.js';

/** Null once the body was taken, and else why not, in words that hold neither address nor secret. */
export async function post(
  { url, secret, timeout }: WebhookSettings,
  body: string,
  signal: AbortSignal,
): Promise<string | null> {
  const signature = secret && createHmac('sha256', secret).update(body).digest('hex');
  const late = AbortSignal.timeout(timeout);
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        ...(signature && { 'x-onpolicy-signature': `sha256=${signature}` }),
      },
      body,
      // A redirect would turn the POST into a GET, which seems to succeed.
      redirect: 'manual',
      signal: AbortSignal.any([signal, late]),
    });
    await response.body?.cancel();
    return response.ok ? null : `answered ${response.status}`;
  } catch (error) {
    signal.throwIfAborted();
    if (late.aborted) return `did not answer in ${timeout / 1000} s`;
    return `could not be reached (${errorCode((error as Error).cause) ?? 'no connection'})`;
  }
}
