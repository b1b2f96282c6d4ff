import { describe, expect, it } from '@jest/globals';
import { fakeSecrets, spellings } from '../../load-tests/privacy/fakes.js';
import { CORPUS_FOLDERS, HELD_OUT_FOLDERS, readCorpus } from '../../load-tests/tab/corpus.js';
import { loadConfig } from '../config/load.js';
import { seededRandom } from '../model/random.js';
import { SecretFinder } from './secrets.js';

const finder = new SecretFinder();
const fakes = fakeSecrets(seededRandom(1));

describe('SecretFinder', () => {
  it.each(fakes)('masks $kind %#, however it is escaped', ({ kind, secret, text }) => {
    expect(finder.find(text).map((found) => found.kind)).toContain(kind);
    for (const spelt of spellings(text)) {
      const left = finder.redact(spelt);
      expect(left).not.toContain(secret.slice(0, 8));
      expect(left).not.toContain(secret.slice(-8));
      expect(Buffer.byteLength(left)).toBe(Buffer.byteLength(spelt));
      expect(finder.find(left)).toEqual([]);
      if (spelt.startsWith('"')) expect(JSON.parse(left)).toContain('and so on');
    }
  });

  it.each([
    ['password = "hunter2"', 'password = "*******"'],
    ['PGPASSWORD=swordfish psql', 'PGPASSWORD=********* psql'],
    ['password: str = "größe-42"', 'password: str = "[REDACTED]"'],
    ['passphrase: "four plain short words"', 'passphrase: "[REDACTED************]"'],
    ['redis://:p@ss1@cache:6379', 'redis://:*****@cache:6379'],
    ['login?password=abc123&next=home', 'login?password=******&next=home'],
    ['token = login(password="hunter2")', 'token = login(password="*******")'],
    ['run DB_PASS=swordfish', 'run DB_PASS=*********'],
    ['db.password=swordfish', 'db.password=*********'],
    ['Server=db;Password=swordfish;', 'Server=db;Password=*********;'],
  ])('masks the value alone in %s', (text, left) => expect(finder.redact(text)).toBe(left));

  it.each([
    'STRIPE_KEY=?',
    '${MODEL:-sk-?}',
    'APP_KEY=base64:?==',
    'DB_PASSWORD_PROD="?"',
    'aws_secret_access_key=+?',
    "SECRET_KEY = 'a$k(&?)'",
    'password = b"?"',
    'const API_KEY: &str = "?";',
    '<password>?</password>',
    'mysql -h db -u root -p? shop',
    "CREATE USER app IDENTIFIED BY '?';",
    "ALTER USER app WITH PASSWORD '?';",
    "define('DB_PASSWORD', '?');",
    '- name: DB_PASSWORD\n  value: ?',
  ])('masks the secret in %s', (place) => {
    for (const spelt of spellings(place.replace('?', 'k3YZ'.repeat(4) + 'aBC1'.repeat(4))))
      expect(finder.redact(spelt)).not.toMatch(/k3Y|aBC/);
  });

  it.each([
    'password = getpass()',
    'connect(\n    password=credential,\n)',
    'password = os.environ["DB_PASSWORD"]',
    'password: string; secret: Uint8Array',
    'connect(password=args.password2, token=base64EncodedToken)',
    'if (password === password2) return;',
    '{"password": "Password", "type": "password"}',
    'password: "Must be 8 characters"',
    'DB_PASSWORD=${DB_PASSWORD} API_KEY=<your-key-123> PASSWORD=changeme',
    '"eos_token": "<|im_end|>", "max_tokens": 12345678',
    'exports.isNotClosingBraceToken = isNotClosingBraceToken;',
    'headers: { Authorization: `Bearer ${token}` }, Authorization: Bearer YOUR_API_KEY',
    'postgres://user:password@localhost:5432/db, http://localhost:8080/@scope/name',
    'the task-0123456789abcdefghijklmnop of commit 616e19f0616e19f0616e19f0616e19f0616e19f0',
    'topk_indices_of_each_token = work_test_configurationfile',
    'connect(password=ec2_password, api_key=s3_api_key, token=oauth2_access_token)',
    'getpass("Password: ").encode("utf8")',
    'type={isHidden ? "password" : "search"}',
    'render_pass = "shadows"; first_pass = result2',
    'https://example.com:8080?email=ann@example.com',
    'KEY_ID=616e19f0616e19f0616e19f0 CACHE_KEY=616e19f0616e19f0616e19f0 KEY=v2-linux-node-modules',
    'pem.startsWith("-----BEGIN RSA PRIVATE KEY-----")',
  ])('leaves %s', (text) => expect(finder.find(text)).toEqual([]));

  it("finds nothing in the code that the demo's users type", () => {
    const files = readCorpus({ ...CORPUS_FOLDERS, ...HELD_OUT_FOLDERS });
    expect(files.length).toBeGreaterThan(100);
    expect(
      files.filter(({ text }) => finder.find(text).length > 0).map(({ path }) => path),
    ).toEqual([]);
  });

  it('masks a private key with numbered lines and no end', () => {
    const { text, secret } = fakes.at(-1)!;
    const lines = text.split('\n').slice(0, 3);
    expect(finder.redact(lines.map((line, at) => `  ${at}→${line}`).join('\n'))).not.toContain(
      secret,
    );
  });

  it('masks a long private key on both sides of a cut, and its end alone', () => {
    const line = 'k3Y+'.repeat(16);
    const [begin, end] = ['BEGIN', 'END'].map((mark) => `-----${mark} PRIVATE KEY-----`);
    const half = `${line}\n`.repeat(20);
    const [found] = finder.findAcross(`${begin}\n${half}`, half + end!);
    expect(found).toMatchObject({ kind: 'private_key', end: half.length + end!.length });
    for (const spelt of spellings(`[…]\n${half}${end}`))
      expect(finder.redact(spelt)).not.toContain('k3Y');
  });

  it('takes patterns of your own', () => {
    const own = new SecretFinder([String.raw`ACME-\d{4}`, String.raw`pin (?<secret>\d+)`]);
    expect(own.redact('ACME-1234, pin 42')).toBe('*********, pin **');
    const aside = new SecretFinder([
      String.raw`(?<secret>\d+) of 42`,
      String.raw`id (?=(?<secret>\d+))`,
    ]);
    expect(aside.redact('42 of 42, id 1234')).toBe('** of 42, id ****');
    const load = (pattern: string) => () =>
      loadConfig({ flags: { privacy: { secret_patterns: [pattern] } } });
    expect(load('(')).toThrow(/privacy\.secret_patterns.*Unterminated group/);
    expect(load('a*')).toThrow('must not match an empty text');
  });

  // A search that starts over at each repeat would take hours, and meet the test's timeout.
  it.each([
    'eyJ',
    '-eyJ',
    'KEY=',
    'pwd=',
    'token ',
    '://a:',
    'curl ',
    '\\',
    '-----BEGIN PRIVATE KEY-----',
  ])('gets through a megabyte of %s', (piece) => {
    const text = piece.repeat(2 ** 20 / piece.length);
    expect(finder.redact(text)).toHaveLength(text.length);
  });
});
