/** What the warehouse can store. A wrong clock is no reason to refuse an event. */
const EARLIEST = Date.parse('0001-01-01T00:00:00Z');
const LATEST = Date.parse('9999-12-31T23:59:59Z');

const MONTHS = [
  ...['january', 'february', 'march', 'april', 'may', 'june', 'july'],
  ...['august', 'september', 'october', 'november', 'december'],
];

/** RFC 2822's, in hours. Outside its form they are unsafe: CST is also China's time. */
const ZONES = new Map(
  Object.entries({ est: -5, edt: -4, cst: -6, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 }),
);

const WEEKDAY = '(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?';
const YEAR = String.raw`(?<year>\d{4})`;
const DAY = String.raw`(?<day>\d\d?)`;
const MONTH = String.raw`(?<month>\d\d?)`;
const NAME = '(?<name>[a-z]{3,9})\\.?';
const FRACTION = String.raw`(?:[.,](?<fraction>\d+))?`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)${FRACTION})?(?: ?(?<half>[ap])m)?`;
const OFFSET = String.raw`(?<sign>[+-])(?<hours>\d\d?)(?::?(?<minutes>\d\d))?`;
// After an offset may come its name: Go's `+0100 CET`, JavaScript's `(CET)`, Java's `[Europe/Paris]`.
const ZONE = String.raw`(?: ?(?:z|utc?|gmt|(?:utc|gmt)?${OFFSET}(?: [a-z]{1,5}| \(.*\))?)(?:\[.*\])?)?`;
const TIME = `(?:(?:t|,? )${CLOCK}${ZONE})?`;

const FORMS = [
  `${YEAR}[-/.]${MONTH}[-/.]${DAY}${TIME}`,
  String.raw`${YEAR}(?<month>\d\d)(?<day>\d\d)(?:t?(?<hour>\d\d)(?<minute>\d\d)(?<second>\d\d)${FRACTION}${ZONE})?`,
  `${WEEKDAY}${DAY}[ -]${NAME}[ -]${YEAR}${TIME}`,
  `${WEEKDAY}${DAY} ${NAME} ${YEAR} ${CLOCK} (?<zone>[a-z]{3})`,
  `${WEEKDAY}${NAME} ${DAY},? ${YEAR}${TIME}`,
  `${WEEKDAY}${NAME} ${DAY} ${CLOCK}(?: utc| gmt)? ${YEAR}`,
  String.raw`${DAY}\.${MONTH}\.${YEAR}${TIME}`,
  String.raw`(?<first>\d\d?)[-/](?<other>\d\d?)[-/]${YEAR}${TIME}`,
].map((form) => new RegExp(`^${form}$`));

type Parts = Record<string, string | undefined>;

/** Epoch milliseconds, or null. A time without a zone is in UTC. */
export function parseTime(value: unknown): number | null {
  let time = NaN;
  if (typeof value === 'number') time = fromEpoch(value);
  else if (typeof value === 'string' && value.length <= 100) time = fromText(value);
  return isStorable(time) ? time : null;
}

export function isStorable(milliseconds: number): boolean {
  return milliseconds >= EARLIEST && milliseconds <= LATEST;
}

/** What a time that `parseTime` refused should have been. */
export function expectedTime(value: unknown): string {
  const parts = typeof value === 'string' && value.length <= 100 ? partsOf(value) : undefined;
  return parts && isAmbiguous(parts)
    ? 'written year first, as YYYY-MM-DD, since its day and month could be either way round'
    : 'an ISO 8601 or RFC 2822 time, or epoch seconds or milliseconds';
}

/** The unit goes by size. As milliseconds, 1e11 is in 1973; as seconds, in the year 5138. */
function fromEpoch(count: number): number {
  const size = Math.abs(count);
  // A double holds 0.123 as a little less, so seconds are first rounded to microseconds.
  if (size < 1e11) return Math.floor(Math.round(count * 1e6) / 1e3);
  if (size <= LATEST) return Math.floor(count);
  return Math.floor(size < 1e17 ? count / 1e3 : Math.round(count / 1e3) / 1e3);
}

function fromText(text: string): number {
  const parts = partsOf(text);
  if (parts) return fromParts(parts);
  const digits = text.trim();
  // A double would round nanoseconds, at times into the next millisecond.
  if (/^\d{18,19}$/.test(digits)) return Number(digits.slice(0, -6));
  // A shorter one is a year or a spreadsheet's day count, and twelve digits a date with minutes.
  return /^(\d{9,10}|\d{13}|\d{16})(\.\d+)?$/.test(digits) ? fromEpoch(Number(digits)) : NaN;
}

function partsOf(text: string): Parts | undefined {
  const plain = text.trim().toLowerCase().replace(/\s+/g, ' ');
  for (const form of FORMS) {
    const parts = form.exec(plain)?.groups;
    if (parts) return parts;
  }
  return undefined;
}

function isAmbiguous({ first, other }: Parts): boolean {
  return Number(first) <= 12 && Number(other) <= 12 && Number(first) !== Number(other);
}

function fromParts(parts: Parts): number {
  const { name, first, other, half, fraction = '' } = parts;
  const part = (key: string): number => Number(parts[key] ?? 0);
  let [month, day] = [part('month'), part('day')];
  if (name) month = MONTHS.findIndex((each) => each.startsWith(name)) + 1;
  if (first) [month, day] = [Math.min(+first, +other!), Math.max(+first, +other!)];
  const date = new Date(0);
  date.setUTCFullYear(part('year'), month - 1, day);
  // Date would take the 30th of February for a day in March.
  if (isAmbiguous(parts) || date.getUTCMonth() !== month - 1) return NaN;
  if (part('hour') > (half ? 12 : 24) || part('minute') > 59 || part('second') > 60) return NaN;
  const hour = half ? (part('hour') % 12) + (half === 'p' ? 12 : 0) : part('hour');
  const milliseconds = Number(fraction.slice(0, 3).padEnd(3, '0'));
  return date.setUTCHours(hour, part('minute') - offsetOf(parts), part('second'), milliseconds);
}

/** In minutes. */
function offsetOf({ zone, sign, hours = '0', minutes = '0' }: Parts): number {
  if (zone) return (ZONES.get(zone) ?? NaN) * 60;
  if (Number(hours) > 23 || Number(minutes) > 59) return NaN;
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}
