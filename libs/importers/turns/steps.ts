/** Replaces the first `from`, or every one. An empty `from` appends. */
export interface Replacement {
  from: string;
  to: string;
  all?: boolean;
}

/** One change to a file: a replacement, or its whole new text, which is null for a deletion. */
export type Step = Replacement | { whole: string | null };

export const isReplacement = (step: Step): step is Replacement => 'from' in step;

/** The text after the steps. Undefined, as given or as returned, is a text that is not known. */
export function applySteps(
  text: string | null | undefined,
  steps: Step[],
): string | null | undefined {
  return steps.reduce(
    (current, step) => (isReplacement(step) ? replace(current, step) : step.whole),
    text,
  );
}

/** The text before the replacements, if it shows all of them. */
export function revertSteps(text: string, steps: Replacement[]): string | undefined {
  return steps.reduceRight<string | undefined>(
    (current, { from, to, all }) => replace(current, { from: to, to: from, all }),
    text,
  );
}

function replace(text: string | null | undefined, step: Replacement): string | undefined {
  if (text === undefined) return undefined;
  if (step.from === '') return (text ?? '') + step.to;
  if (!text?.includes(step.from)) return undefined;
  // A function, because a string's `$&` would be expanded.
  const insert = (): string => step.to;
  return step.all ? text.replaceAll(step.from, insert) : text.replace(step.from, insert);
}

/** The passages that the steps touch, joined: what stands in for a file that is not known whole. */
export function passagesOf(steps: Step[]): { before: string; after: string } {
  let [before, after] = ['', ''];
  for (const step of steps) {
    if (!isReplacement(step)) {
      after = step.whole ?? '';
      continue;
    }
    // A passage that an earlier step wrote was not in the file before.
    if (!after.includes(step.from)) {
      before += `${step.from}\n`;
      after += `${step.from}\n`;
    }
    after = replace(after, step)!;
  }
  return { before, after };
}
