import type { IncomingHttpHeaders } from 'node:http';

/** The routes that stand in for ClickHouse and a schema registry, whose clients send a password. */
export const takesPassword = (route: string): boolean => /^\/(sql|registry)(\/|$)/.test(route);

/** Whatever a request offers as its key. */
export function credentialsOf(headers: IncomingHttpHeaders, route: string): string[] {
  const [, scheme = '', value = ''] = /^(\w+) +(\S+)$/.exec(headers.authorization ?? '') ?? [];
  const offered = /^bearer$/i.test(scheme) ? [value] : [];
  if (takesPassword(route)) {
    if (/^basic$/i.test(scheme)) offered.push(passwordOf(value));
    offered.push(String(headers['x-clickhouse-key'] ?? ''));
  }
  return offered.filter((one) => one !== '');
}

function passwordOf(basic: string): string {
  const pair = Buffer.from(basic, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}
