import { takesPassword } from '../access/credentials.js';

export const SECURITY_SCHEMES = {
  key: {
    type: 'http',
    scheme: 'bearer',
    description: 'From `onpolicy keys create`. On loopback none is needed.',
  },
  password: { type: 'http', scheme: 'basic', description: 'The key as the password of any user.' },
  clickhouse_key: { type: 'apiKey', in: 'header', name: 'X-ClickHouse-Key' },
};

/** A test compares these with what the gateway answers without a key. */
const OPEN = ['/', '/console/{file}', '/health', '/ready', '/openapi.json', '/sql/ping'];

/** Any one of them will do. The empty one stands for loopback. */
export function securityOf(path: string): object[] {
  if (OPEN.includes(path)) return [];
  return [
    { key: [] },
    ...(takesPassword(path) ? [{ password: [] }, { clickhouse_key: [] }] : []),
    {},
  ];
}

export function refusalsOf(path: string): Record<number, string> {
  if (OPEN.includes(path)) return {};
  return {
    401: 'The key is missing, unknown or revoked.',
    403: 'The key lacks the role or is confined to a scope, or another site sent the request.',
  };
}
