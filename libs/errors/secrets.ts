// The last defence against a secret in a message, as when a server quotes what it was sent.

/** A shorter one may be a word, such as `onpolicy`, and the gaps that it left would give it away. */
const MIN_LENGTH = 9;

const KEY = /opk_[\w-]{20,}/g;
const PASSWORD_IN_URL = /(:\/\/[^\s/:"]*:)[^\s/"]+@/g;

/** Of this process. Longest first, since one may hold another. */
let secrets: string[] = [];

/** Keeps these out of every message from now on, also as JSON or a URL would spell them. */
export function conceal(values: readonly string[]): void {
  const spellings = values
    .filter((value) => value.length >= MIN_LENGTH)
    .flatMap((value) => [
      value,
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(value.toWellFormed()),
    ]);
  secrets = [...new Set([...secrets, ...spellings])].sort((a, b) => b.length - a.length);
}

export function withoutSecrets(text: string): string {
  return secrets
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text)
    .replace(KEY, 'opk_***')
    .replace(PASSWORD_IN_URL, '$1***@');
}
