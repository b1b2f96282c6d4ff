/**
 * What callers may count on, by subject, such as `config port`. An offer may never go. A demand is
 * what a caller must do or put up with, so none may be added to a subject that is recorded.
 */
export type Surface = Map<string, Terms>;

export interface Terms {
  offers: string[];
  demands: string[];
}

const SEPARATOR = ' | ';
const BOUND = /^(.* )(at least|at most) (\S+)$/;

export function promise(surface: Surface, subject: string, terms: Partial<Terms> = {}): void {
  const known = surface.get(subject);
  const merged = (kind: keyof Terms) => [
    ...new Set([...(known?.[kind] ?? []), ...(terms[kind] ?? [])]),
  ];
  surface.set(subject, { offers: merged('offers'), demands: merged('demands') });
}

/** One line for each subject, with `!` before each demand. */
export function format(surface: Surface): string {
  const lines = [...surface].map(([subject, { offers, demands }]) =>
    [subject, ...offers.toSorted(), ...demands.toSorted().map((one) => `!${one}`)].join(SEPARATOR),
  );
  return `${lines.sort().join('\n')}\n`;
}

export function parse(text: string): Surface {
  const lines = text.split('\n').filter((line) => line !== '');
  return new Map(
    lines.map((line) => {
      const [subject, ...terms] = line.split(SEPARATOR);
      const offers = terms.filter((term) => !term.startsWith('!'));
      const demands = terms.filter((term) => term.startsWith('!')).map((term) => term.slice(1));
      return [subject!, { offers, demands }];
    }),
  );
}

/** Each way in which a program that was written against `recorded` could fail on `present`. */
export function breaks(recorded: Surface, present: Surface): string[] {
  return [...recorded].flatMap(([subject, was]) => {
    const is = present.get(subject);
    if (!is) return `${subject}: is gone`;
    return [
      ...was.offers.filter((offer) => !keeps(is, offer)).map((offer) => `lost ${offer}`),
      ...is.demands.filter((demand) => !knew(was, demand)).map((demand) => `now ${demand}`),
    ].map((change) => `${subject}: ${change}`);
  });
}

function keeps({ offers, demands }: Terms, offer: string): boolean {
  if (offers.includes(offer)) return true;
  if (!offer.startsWith('takes ')) return false;
  return (
    offers.includes('takes any') ||
    (offer === 'takes integer' && offers.includes('takes number')) ||
    (offer.startsWith('takes "') &&
      offers.includes('takes string') &&
      !demands.includes('string: listed'))
  );
}

function knew({ offers, demands }: Terms, demand: string): boolean {
  if (demands.includes(demand)) return true;
  // No caller sends a type that was not taken before.
  const type = /^(\w+): /.exec(demand)?.[1];
  if (type && !offers.includes(`takes ${type}`) && !offers.includes('takes any')) return true;
  const [, what, side, limit] = BOUND.exec(demand) ?? [];
  const old = demands.map((one) => BOUND.exec(one)).find((b) => b?.[1] === what && b?.[2] === side);
  if (!old) return false;
  return side === 'at most' ? Number(limit) >= Number(old[3]) : Number(limit) <= Number(old[3]);
}
