import type { IncomingHttpHeaders } from 'node:http';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/i;
const IP_ADDRESS = /^(\d+(\.\d+){3}|\[[\da-f:]+\])(:\d+)?$/i;

export const isLoopback = (host: string): boolean => host === '::1' || LOOPBACK.test(host);

/**
 * Whether the console sent it. Anyone can point a name of theirs at this machine, so a name counts
 * only under TLS, which is where browsers send `Sec-Fetch-Site`.
 */
function isOwnPage({ host = '', origin, ...headers }: IncomingHttpHeaders): boolean {
  const isByAddress = origin === `http://${host}` && IP_ADDRESS.test(host);
  return isByAddress || headers['sec-fetch-site'] === 'same-origin';
}

/**
 * Null unless a web page that the operator happens to visit may have sent the request. A listener
 * that is not `isLocal` goes by names that it cannot know, so its `Host` may be any.
 */
export function whyForeign(
  { headers, method }: { headers: IncomingHttpHeaders; method?: string },
  isLocal: boolean,
): string | null {
  if (method === 'POST' && headers['sec-fetch-mode'] === 'navigate') return 'no route takes a form';
  const foreign = headers.origin === undefined || isOwnPage(headers) ? undefined : headers.origin;
  const hosts = [isLocal ? headers.host : undefined, foreign?.replace(/^https?:\/\//, '')];
  return hosts.some((host) => host !== undefined && !LOOPBACK.test(host))
    ? 'the Host and Origin headers must name this machine'
    : null;
}
