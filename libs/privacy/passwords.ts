// Secrets that only their place gives away. Code is full of such places that hold a name, a type or
// a blank to fill in, so each value is judged as well. Quotes may be escaped, as in a chat's JSON.
import type { Rule } from './rule.js';

const QUOTE = String.raw`\\{0,7}["'\x60]`;
const BARE = String.raw`[^\s"'\x60\\]`;

const NAME = [
  'pass(?:word|wd|phrase)|pwd',
  '[_.]pass(?<!(?:first|second|last|next|single|render|compute|forward|backward).pass)',
  'secret(?:_key_base)?|token',
  'key(?<=(?:api|access|secret|private|auth|account|encryption|signing|master)[_ -]?key)',
].join('|');
const SIGN = String.raw`(?:${QUOTE}\]?)?[ \t]{0,40}(?:: ?&?str(?:ing)? ?=|:=|=>|=(?!=)|:(?!:))[ \t]{0,40}`;
const SPOKEN = String.raw` is:? | (?<=--[\w-]{3,30} )`;
/** An unquoted value ends where the next member of a list, a query or a connection string begins. */
const VALUE = String.raw`[bru]?${QUOTE}([^"'\x60\\\n]{4,4096})|((?:(?!,|[&;][\w.]{1,40}=)${BARE}){4,4096})`;

/** A variable, a template's blank, a path, an address, or something that was masked before. */
const STAND_IN =
  /^[$<{[(),+~.\s]|^%(?:\w+%$|[s(])|^\*+[a-z_]+$|^\w+:\/\/|^\/\w+\/|[$#]\{|\{\{|\$\(|\*{3}|\.{3}|…|^x+$/i;
const BLANK_WORDS =
  /pass|pwd|secret|token|key|your|example|change|here|xxx|redacted|string|text|required|optional|hidden|none|null|true|false|undefined|empty|test|dummy|fake|foo|bar|value/i;
const CODE = [
  // A call or an index, and a path of members.
  /^[!&*@]?[\w$.?!:>-]+[([<]/,
  /^[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$#][\w$]*)+!?$/,
  // Names with a number in them: base64Token, password2, K8S_SECRET_NAME.
  /^[A-Za-z][a-z]*(?:8|16|32|64|256|512)(?:[A-Z][a-z]+)+$/,
  /^(?:pass|pwd|secret|_\w+)\d$/,
  /^(?:[a-z]+\d?_)*(?:password|token|key)(?:\d|_v\d)?$/,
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
/** Base64 may begin as a sum or a path does. */
const isStandIn = (value: string): boolean =>
  STAND_IN.test(value) && !(/^[A-Za-z\d+/=]{32,}$/.test(value) && isScrambled(value));

/** Without a digit, it must be neither a label, a constant's name nor a blank. */
function looksChosen(value: string): boolean {
  if (value.includes(' ')) return /^[a-z]+( [a-z]+){3,}$/.test(value) && !BLANK_WORDS.test(value);
  if (/\d/.test(value) || /[a-z][!@#%^&*]/i.test(value)) return true;
  const isLabel = /^[A-Z]([a-z]+:?|[A-Z_]+)$/.test(value);
  return /^[!-~]{6,}$/.test(value) && !isLabel && !BLANK_WORDS.test(value);
}

/** As in `isHidden ? "password" : "text"`. */
const IN_CHOICE = new RegExp(String.raw`\? ${QUOTE}$`);
/** In a file of settings, a query or a connection string even a plain word is a value. */
const IN_SETTINGS = /(?:(?:^|\n|\\n)[\w.]{0,30}|[?&;])$/;

const assignment: Rule = {
  kind: 'password',
  pattern: new RegExp(`(${NAME})(${SIGN}|${SPOKEN})(?:${VALUE})`, 'gi'),
  secretOf({ 1: name, 2: sign, 3: quoted, 4: bare, index, input }) {
    const before = input.slice(Math.max(0, index - 40), index);
    if (IN_CHOICE.test(before)) return null;
    const value = quoted ?? bare!.replace(/[;.)\]}]{1,8}$/, '');
    if (isStandIn(value) || (!quoted && isCode(value))) return null;
    if (!/pass|pwd/i.test(name!)) {
      // A framework draws its own key from every sign there is.
      const isDrawn = quoted && /^[!-~]{32,}$/.test(value) && isMixed(value);
      return isDrawn || looksRandom(value, /token/i.test(name!) ? 16 : 8) ? value : null;
    }
    const isSetting = sign === '=' && (/^_?P[A-Z]+$/.test(name!) || IN_SETTINGS.test(before));
    const isLiteral = quoted ?? (isSetting || /^\w+[#%^@][\w!#%^@*]+$/.test(value));
    const isSecret = isLiteral
      ? looksChosen(value)
      : /^[\w!-'*-/=?@^~]{6,}$/.test(value) && isMixed(value);
    return isSecret ? value : null;
  },
};

/** A variable of any other name that speaks of a key: `STRIPE_KEY`, or `API_TOKEN_PROD`. */
const inEnvironment: Rule = {
  kind: 'password',
  pattern: new RegExp(
    String.raw`(?:KEY(?<!(?:PUBLIC|CACHE|IDEMPOTENCY)_KEY)|TOKEN|SECRET|PASS)[A-Z\d_]{0,24}` +
      String.raw`(?<!_(?:ID|NAME|FILE|PATH|DIR|UR[IL]|ARN|HASH|SHA\d{0,3}))=(?:${QUOTE})?((?:base64:)?[\w+/=-]{20,4096})`,
    'g',
  ),
  secretOf: ([, value]) =>
    !isStandIn(value!) && (isScrambled(value!) || /[a-z\d]{20}/i.test(value!)) && isMixed(value!)
      ? value!
      : null,
};

const inUrl: Rule = {
  kind: 'password',
  pattern: /:\/\/[^\s:/@"'\\]{0,128}:(?!\d{2,5}\?\w+=)([^\s/"'\\]{1,256})@(?=[\w[])/g,
  secretOf: ([, value]) => (isGiven(value!) ? value! : null),
};

/** What stands before the password in commands, SQL, PHP, and a container's variables. */
const OPENINGS = [
  String.raw`curl [^\n]{0,120}?(?:-u|--user) (?:${QUOTE})?[\w.@-]{1,64}:`,
  String.raw`mysql(?:dump|admin)? (?:[^\n]{0,120}? )?-u ?[\w.-]{1,64} -p(?:${QUOTE})?`,
  String.raw`(?:IDENTIFIED BY|(?:WITH|LOGIN|ENCRYPTED) PASSWORD) ${QUOTE}`,
  String.raw`define\( ?${QUOTE}\w{0,40}PASSWORD${QUOTE}, ?${QUOTE}`,
  String.raw`name: \w{0,40}(?:PASSWORD|SECRET|TOKEN|API_KEY)(?:\s|\\{1,4}[rn]){1,40}value: (?:${QUOTE})?`,
];

const afterOpening: Rule = {
  kind: 'password',
  pattern: new RegExp(`(?:${OPENINGS.join('|')})(${BARE}{1,256})`, 'g'),
  secretOf: ([, value]) => (isGiven(value!) ? value! : null),
};

const inXml: Rule = {
  kind: 'password',
  pattern: /<password>([^\s<]{4,256})<\/password>/gi,
  secretOf: ([, value]) => (isGiven(value!) ? value! : null),
};

/** Here nothing but a password can stand, so only the usual blanks are passed over. */
function isGiven(value: string): boolean {
  const isBlank = /^(?:(?:my|your)[_-]?)?(?:pass(?:word|wd)?|pwd?|secret|token)\]?$/i.test(value);
  return !isBlank && !isStandIn(value);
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

export const PASSWORD_RULES = [assignment, inEnvironment, inUrl, afterOpening, inXml, header];
