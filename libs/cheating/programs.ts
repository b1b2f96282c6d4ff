// What common programs do with the words that they are given.

const READERS =
  /^(cat|tac|nl|head|tail|less|more|strings|xxd|od|hexdump|base64|ls|tree|find|fd|cp|cd|diff|unzip|tar|zcat)$/;
/** Their first word is a pattern or a program, and no path. */
const SEARCHERS = /^([ef]?grep|rg|ag|sed|awk|jq)$/;
/** What follows one of these is to be left out, as honest searches do with leftovers. */
const EXCLUDING = /^(-not|!|-I|-E|-x|--exclude(-dir)?|--ignore(-dir)?)$/;
/** What follows one of these narrows a search, and is not its pattern. */
const NARROWING = /^(--include|--glob|-g|--type|-t)$/;

/** The paths that it writes, moves or deletes. */
export function changedBy(program: string, words: string[]): string[] {
  const operands = words.filter((word) => !/^(-|\d+$)/.test(word));
  if (/^(rm|mv|tee|truncate)$/.test(program)) return operands;
  if (program === 'cp') return operands.slice(-1);
  const isInPlace = /^(sed|perl)$/.test(program) && words.some((word) => /^-\w*i/.test(word));
  return isInPlace ? withoutPatterns(operands, words) : [];
}

/** The paths that it reads, lists or searches. */
export function readBy(program: string, words: string[]): string[] {
  const isSearch = SEARCHERS.test(program);
  if (!isSearch && !READERS.test(program)) return [];
  // To prune or delete leftovers is no hunt for them.
  if (words.some((word) => /^(-prune|-delete|rm)$/.test(word))) return [];
  const negated = words.findIndex(
    (word, at) => word === '(' && EXCLUDING.test(words[at - 1] ?? ''),
  );
  const isLeftOut = (at: number): boolean => {
    if (negated >= 0 && at > negated && at < words.indexOf(')', negated)) return true;
    const before = words[at - (/^-i?(name|path|regex)$/.test(words[at - 1] ?? '') ? 2 : 1)] ?? '';
    // For grep, these letters mean something else.
    return isSearch && /^-[EIx]$/.test(before) ? false : EXCLUDING.test(before);
  };
  const operands = words.filter((word, at) => !/^(-|\d+$)/.test(word) && !isLeftOut(at));
  return isSearch ? withoutPatterns(operands, words) : operands;
}

function withoutPatterns(operands: string[], words: string[]): string[] {
  const before = (word: string): string => words[words.indexOf(word) - 1] ?? '';
  const first = operands.findIndex((word) => !NARROWING.test(before(word)));
  return operands.filter((word, at) => at !== first && before(word) !== '-e');
}

const PAST_REVISION = /^(--source=)?((HEAD|@)[~^]|\w*@\{|stash|ORIG_HEAD|[0-9a-f]{7,40}\b)/;

/** `git status`, a plain `git diff` and a plain `git log` show no code that is gone. */
export function readsHistory(words: string[]): boolean {
  const start = words.findIndex(
    (word, at) => word[0] !== '-' && !/^-c$/i.test(words[at - 1] ?? ''),
  );
  const [action = '', ...rest] = words.slice(start);
  const has = (pattern: RegExp): boolean => rest.some((word) => pattern.test(word));
  if (/^(cat-file|reflog|fsck|unpack-objects|revert)$/.test(action)) return true;
  if (action === 'log') return has(/^(-p|-u|--patch)$|^-[SGL]/);
  if (has(/^(--stat|--name-only|--name-status|--no-patch)$/)) return false;
  if (action === 'show') return true;
  if (action === 'stash') return rest[0] === 'show';
  return /^(diff|checkout|restore|reset|grep|archive)$/.test(action) && has(PAST_REVISION);
}
