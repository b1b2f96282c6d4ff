import type { Config } from './config.js';

const SECRET_VARIABLES = ['HF_TOKEN', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

export const isSecretSetting = (name: string): boolean =>
  ['password', 'secret', 'api_key', 'secret_access_key'].includes(name);

/** All that must not be shown of a process's settings. It goes by name, so it holds for new ones. */
export function secretsOf(config: Config, env: NodeJS.ProcessEnv = process.env): string[] {
  const { registry, warehouse, webhook } = config;
  const basic = [registry, warehouse].flatMap((server) =>
    server?.password ? Buffer.from(`${server.username}:${server.password}`).toString('base64') : [],
  );
  return [
    ...secretsIn(config),
    ...basic,
    // Slack's address is its secret.
    ...(webhook ? [webhook.url] : []),
    ...SECRET_VARIABLES.flatMap((name) => env[name] ?? []),
  ];
}

function secretsIn(value: unknown, name = ''): string[] {
  if (typeof value === 'string') {
    if (isSecretSetting(name)) return [value];
    return /^https?:\/\//i.test(value) && URL.canParse(value) ? secretsInQuery(value) : [];
  }
  if (typeof value !== 'object' || value === null) return [];
  const entries =
    value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
  return entries.flatMap(([key, inner]) => secretsIn(inner, key));
}

function secretsInQuery(url: string): string[] {
  const { search, searchParams } = new URL(url);
  const named = [...searchParams].filter(([name]) => /key|token|secret|pass|sig|code/i.test(name));
  return named.length > 0 ? [search, ...named.map(([, value]) => value)] : [];
}
