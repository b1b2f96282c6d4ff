/** One way to find a secret in a text. */
export interface Rule {
  /** Names it in the mark that an event gets. */
  kind: string | ((secret: string) => string);
  /** Global. */
  pattern: RegExp;
  /** The part of a match that is secret, if any is. Without this, all of it is. */
  secretOf?(match: RegExpExecArray): string | null;
}
