/** What Codex writes in the user's role: its context, instructions and notices, and tags around images. */
const INSERTED = [
  /^<([a-z]+(?:_[a-z]+)+|skill|subagents)[\s>][^]*<\/\1>$/,
  /^# AGENTS\.md instructions/,
  /^<\/?image\b[^>]*>$/,
  /^Warning: (apply_patch was requested via|The maximum number of unified exec)/,
];

/** The editor's extension puts the open files ahead of this. */
const REQUEST = '## My request for Codex:';

/** What the user typed of a message's texts: empty if Codex wrote them all. */
export function typedWords(texts: string[]): string {
  return texts
    .map((text) => text.trim())
    .filter((text) => !INSERTED.some((pattern) => pattern.test(text)))
    .map((text) => text.split(REQUEST).at(-1))
    .join('\n')
    .trim();
}

/** The first rollouts name their folder only in a message. */
export function folderIn(texts: string[]): string | undefined {
  const context = texts.find((text) => text.startsWith('<environment_context>')) ?? '';
  return /(?:<cwd>|Current working directory: )([^<\n]+)/.exec(context)?.[1];
}
