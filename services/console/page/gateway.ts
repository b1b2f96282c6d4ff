// The gateway's public routes. Paths are relative to the page.

import { currentKey, noteRefusal } from './key.js';

export class GatewayError extends Error {
  /** The status is null if nothing answered. */
  constructor(
    message: string,
    readonly status: number | null,
  ) {
    super(message);
  }
}

export async function request(
  path: string,
  init: RequestInit,
  key = currentKey(),
): Promise<Response> {
  const headers = key === null ? undefined : { authorization: `Bearer ${key}` };
  const response = await fetch(path, { ...init, headers }).catch(() => {
    init.signal?.throwIfAborted();
    throw new GatewayError('The gateway does not answer. Is the pipeline running?', null);
  });
  if (response.ok) return response;
  if (response.status === 401) noteRefusal(key);
  const text = await response.text();
  // The errors of `/sql` are plain text.
  const isJson = response.headers.get('content-type')?.includes('json');
  const { error } = (isJson && text ? JSON.parse(text) : {}) as { error?: { message?: string } };
  const message = error?.message ?? (text.trim() || `The gateway answered ${response.status}.`);
  throw new GatewayError(message, response.status);
}

export async function get<T>(path: string, signal: AbortSignal): Promise<T> {
  return (await (await request(path, { signal })).json()) as T;
}

export async function post<T>(path: string, body: object, signal?: AbortSignal): Promise<T> {
  const response = await request(path, { method: 'POST', body: JSON.stringify(body), signal });
  return (await response.json()) as T;
}

export const sql = (query: string, format: string, signal: AbortSignal): Promise<Response> =>
  request(`sql?default_format=${format}`, { method: 'POST', body: query, signal });

export async function rows<Row>(query: string, signal: AbortSignal): Promise<Row[]> {
  return ((await (await sql(query, 'JSON', signal)).json()) as { data: Row[] }).data;
}

export const policyPath = (name: string): string => `v1/policies/${encodeURIComponent(name)}`;
