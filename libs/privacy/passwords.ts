// Secrets that only their place gives away. Code is full of such places that hold a name, a type or
// a blank to fill in, so each value is judged as well. Quotes may be escaped, as in a chat's JSON.
import type { Rule } from './rule.js';

const QUOTE = String.raw`\\{0,7}["'\x60]`;
const BARE = String.raw`[^\s"'\x60\\]`;

const NAME = [
  'pass(?:word|wd|phrase)|[_.]pass|pwd',
  'secret(?:_key_base)?|token',
  'key(?<=(?:api|access|secret|private|auth|account|encryption|signing|master)[_ -]?key)',
].join('|');
const SIGN = String.raw`(?:${QUOTE}\]?)?[ \t]{0,40}(?:: ?str(?:ing)? ?=|:=|=>|=(?!=)|:(?!:))[ \t]{0,40}`;
const SPOKEN = String.raw` is:? | (?<=--[\w-]{3,30} )`;
/** An unquoted value ends where the next member of a list, a query or a connection string begins. */
const VALUE = String.raw`${QUOTE}([^"'\x60\\\n]{4,4096})|((?:(?!,|[&;][\w.]{1,40}=)${BARE}){4,4096})`;

/** A variable, a template's blank, a path, an address, or something that was masked before. */
const STAND_IN =
  /^[$<{[(+~.\s]|^%(?:\w+%$|[s(])|^\*+[a-z_]+$|^\w+:\/\/|^\/\w+\/|[$#]\{|\{\{|\$\(|\*{3}|\.{3}|…|^x+$/i;
const BLANK_WORDS =
  /pass|pwd|secret|token|key|your|example|change|here|xxx|redacted|string|text|required|optional|hidden|none|null|true|false|undefined|empty|test|dummy|fake|foo|bar|value/i;
const CODE = [
  // A call or an index, and a path of members.
  /^[!&*@]?[\w$.?!:>-]+[([<]/,
  /^[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$#][\w$]*)+!?$/,
  // Names with a number in them: base64Token, password2, K8S_SECRET_NAME.
  /^[A-Za-z][a-z]*(?:8|16|32|64|256|512)(?:[A-Z][a-z]+)+$/,
  /^(?:pass(?:word)?|pwd|secret|token|_\w+)\d$/,
  /^[A-Z][A-Z\d]{0,11}(?:_[A-Z]{2,12}){2,}$/,
  /^0x[\dA-Fa-f]{1,8}$/,
];
const isCode = (value: string): boolean => CODE.some((form) => form.test(value));

const isMixed = (value: string): boolean => /\d/.test(value) && /[a-z]/i.test(value);
/** A name has few capitals side by side. */
const isScrambled = (value: string): boolean =>
  value.length >= 20 && (value.match(/[a-z][A-Z]{2}/g)?.length ?? 0) >= 2;
const looksRandom = (value: string, least: number): boolean =>
  value.length >= least &&
  /^[\w+/=.~:%|!?@#^*-]+$/.test(value) &&
  (isMixed(value) || isScrambled(value));

/** Without a digit, it must be neither a label, a constant's name nor a blank. */
function looksChosen(value: string): boolean {
  if (value.includes(' ')) return /^[a-z]+( [a-z]+){3,}$/.test(value) && !BLANK_WORDS.test(value);
  if (/\d/.test(value) || /[a-z][!@#%^&*]/i.test(value)) return true;
  const isLabel = /^[A-Z]([a-z]+:?|[A-Z_]+)$/.test(value);
  return /^[!-~]{6,}$/.test(value) && !isLabel && !BLANK_WORDS.test(value);
}

const assignment: Rule = {
  kind: 'password',
  pattern: new RegExp(`(${NAME})(${SIGN}|${SPOKEN})(?:${VALUE})`, 'gi'),
  secretOf([, name, sign, quoted, bare]) {
    const value = quoted ?? bare!.replace(/[;.)\]}]{1,8}$/, '');
    if (STAND_IN.test(value) || (!quoted && isCode(value))) return null;
    if (!/pass|pwd/i.test(name!))
      return looksRandom(value, /token/i.test(name!) ? 16 : 8) ? value : null;
    // In an env file even a plain word is a value, and no name has such signs in it.
    const isLiteral =
      quoted ??
      ((sign === '=' && /^PASS[A-Z]+$/.test(name!)) || /^\w+[#%^@][\w!#%^@*]+$/.test(value));
    const isSecret = isLiteral
      ? looksChosen(value)
      : /^[\w!-'*-/=?@^~]{6,}$/.test(value) && isMixed(value);
    return isSecret ? value : null;
  },
};

const inUrl: Rule = {
  kind: 'password',
  pattern: /:\/\/[^\s:/@"'\\]{0,128}:([^\s/"'\\]{1,256})@(?=[\w[])/g,
  secretOf: ([, value]) => (isGiven(value!) ? value! : null),
};

const forCurl: Rule = {
  kind: 'password',
  pattern: new RegExp(
    String.raw`curl [^\n]{0,120}?(?:-u|--user) (?:${QUOTE})?[\w.@-]{1,64}:(${BARE}{1,256})`,
    'g',
  ),
  secretOf: ([, value]) => (isGiven(value!) ? value! : null),
};

/** Here nothing but a password can stand, so only the usual blanks are passed over. */
function isGiven(value: string): boolean {
  const isBlank = /^(?:(?:my|your)[_-]?)?(?:pass(?:word|wd)?|pwd?|secret|token)\]?$/i.test(value);
  return !isBlank && !STAND_IN.test(value);
}

const header: Rule = {
  kind: 'authorization',
  pattern: new RegExp(
    String.raw`(?:authorization(?:${QUOTE}\]?)? ?[:=,] ?(?:${QUOTE})?(?:(bearer|basic|token|apikey) )?|bearer )([\w.~+/=-]{8,8192})`,
    'gi',
  ),
  secretOf([, scheme, value]) {
    if (!scheme) return looksRandom(value!, 16) && !isCode(value!) ? value! : null;
    const isWords = /^(?:[A-Z_-]+|[A-Z]?[a-z_.-]+)$/.test(value!);
    return isWords && (value!.length < 16 || BLANK_WORDS.test(value!)) ? null : value!;
  },
};

export const PASSWORD_RULES = [assignment, inUrl, forCurl, header];
