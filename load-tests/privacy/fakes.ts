// Made at run time, so that no scanner of this repository finds one.
import { generateKeyPairSync } from 'node:crypto';

const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const ALNUM = `${UPPER}abcdefghijklmnopqrstuvwxyz`;
const URL_SAFE = `${ALNUM}-_`;
const HEX = '0123456789abcdef';

export interface Fake {
  kind: string;
  /** What must not be stored. */
  secret: string;
  /** The secret in the place that gives it away. */
  text: string;
}

/** One of each format, and a password or a key in each kind of place. */
export function fakeSecrets(random: () => number): Fake[] {
  const draw = (length: number, letters = ALNUM): string =>
    Array.from({ length }, () => letters[Math.floor(random() * letters.length)]).join('');
  const encoded = (json: object): string => Buffer.from(JSON.stringify(json)).toString('base64url');
  const tokens = [
    ['onpolicy', `opk_${draw(43, URL_SAFE)}`],
    ['anthropic', `sk-ant-api03-${draw(93, URL_SAFE)}AA`],
    ['openai', `sk-${draw(48)}`],
    ['openai', `sk-proj-${draw(156, URL_SAFE)}`],
    ['hugging_face', `hf_${draw(34)}`],
    ['groq', `gsk_${draw(52)}`],
    ['aws', `AKIA${draw(16, UPPER)}`],
    ['google', `AIza${draw(35, URL_SAFE)}`],
    ['github', `ghp_${draw(36)}`],
    ['github', `github_pat_${draw(22)}_${draw(59)}`],
    ['gitlab', `glpat-${draw(20)}`],
    ['npm', `npm_${draw(36)}`],
    ['pypi', `pypi-AgEIcHlwaS5vcmc${draw(120, URL_SAFE)}`],
    ['docker', `dckr_pat_${draw(27, URL_SAFE)}`],
    ['slack', `xoxb-${draw(12, '0123456789')}-${draw(24)}`],
    ['stripe', `sk_live_${draw(24)}`],
    ['sendgrid', `SG.${draw(22, URL_SAFE)}.${draw(43, URL_SAFE)}`],
    ['shopify', `shpat_${draw(32, HEX)}`],
    ['digitalocean', `dop_v1_${draw(64, HEX)}`],
    ['databricks', `dapi${draw(32, HEX)}`],
    ['grafana', `glsa_${draw(32)}_${draw(8, HEX)}`],
    ['linear', `lin_api_${draw(40)}`],
    ['vault', `hvs.${draw(90, URL_SAFE)}`],
    ['age', `AGE-SECRET-KEY-1${draw(58, UPPER)}`],
    ['jwt', `${encoded({ alg: 'HS256' })}.${encoded({ sub: draw(8) })}.${draw(43, URL_SAFE)}`],
  ] as const;
  const password = (): string => draw(12, `${ALNUM}!#%^*`);
  const placed = [
    ['password', 'password = "?"', password()],
    ['password', "{ db_password: '?' }", password()],
    ['password', '{"password": "?"}', password()],
    ['password', 'export DB_PASSWORD=?', password()],
    ['password', 'password: ?', password()],
    ['password', 'mysql --password ? shop', password()],
    ['password', 'Server=db;Pwd=?;Database=shop', password()],
    ['password', 'my password is ?', password()],
    ['password', 'postgres://app:?@db.example/shop', draw(12)],
    ['password', 'curl -u admin:? https://example.com', draw(12)],
    ['password', 'aws_secret_access_key = ?', draw(40, `${ALNUM}/+`)],
    ['password', 'const apiKey = "?";', draw(32, HEX)],
    ['password', 'https://example.com/feed?access_token=?&page=2', draw(32)],
    ['authorization', 'Authorization: Bearer ?', draw(32)],
    ['authorization', '{"authorization": "Basic ?"}', btoa(`admin:${draw(10)}`)],
  ] as const;
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const pem = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  return [
    ...tokens.map(([kind, secret]) => ({ kind, secret, text: secret })),
    ...placed.map(([kind, place, secret]) => {
      const at = place.lastIndexOf('?');
      return { kind, secret, text: place.slice(0, at) + secret + place.slice(at + 1) };
    }),
    { kind: 'private_key', secret: pem.split('\n')[2]!, text: pem },
  ];
}

/** As a text lies in an event: alone, on a line, in a chat's JSON, and in a tool call's within that. */
export function spellings(text: string): string[] {
  const line = `café\n${text}\nand so on`;
  return [text, line, JSON.stringify(line), JSON.stringify(JSON.stringify({ input: line }))];
}
