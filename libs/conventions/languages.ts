export interface Language {
  name: string;
  extensions: string[];
  /** What opens a comment that runs to the end of its line. */
  comment: '//' | '#';
}

const language = (name: string, extensions: string, comment: Language['comment']): Language => ({
  name,
  extensions: extensions.split(' '),
  comment,
});

/**
 * Only languages that put their data in quotes. In a shell script, YAML or prose, a password is a
 * bare word, and could not be told from a name.
 */
export const LANGUAGES: readonly Language[] = [
  language('C', 'c h', '//'),
  language('C#', 'cs', '//'),
  language('C++', 'cc cpp cxx hh hpp', '//'),
  language('Dart', 'dart', '//'),
  language('Go', 'go', '//'),
  language('Java', 'java', '//'),
  language('JavaScript', 'js jsx mjs cjs', '//'),
  language('Kotlin', 'kt kts', '//'),
  language('PHP', 'php', '//'),
  language('Python', 'py pyi', '#'),
  language('Ruby', 'rb', '#'),
  language('Rust', 'rs', '//'),
  language('Scala', 'scala', '//'),
  language('Swift', 'swift', '//'),
  language('TypeScript', 'ts tsx mts cts', '//'),
];

const BY_EXTENSION = new Map(LANGUAGES.flatMap((one) => one.extensions.map((end) => [end, one])));

export function languageOf(path: string): Language | undefined {
  return BY_EXTENSION.get(/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '');
}

/** A file's name, and neither a call such as `task.go()` nor a framework such as Node.js. */
const FILE_NAME = /(?<=[\w-]{2})(?<!\b(?:self|this|[Nn]ode|Next|Vue))\.([a-z]{1,5})(?![\w(]|\.\w)/g;

/** The names of the languages whose files a text mentions. */
export function languagesIn(text: string): Set<string> {
  const found = [...text.matchAll(FILE_NAME)].map(([, end]) => BY_EXTENSION.get(end!));
  return new Set(found.flatMap((one) => one?.name ?? []));
}
