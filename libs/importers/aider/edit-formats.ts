import { posix } from 'node:path';
import { readHunks, readPatch } from '../turns/patches.js';
import type { Step } from '../turns/steps.js';

const SEARCH = /^<{5,9} SEARCH>?\s*$/;
const DIVIDER = /^={5,9}\s*$/;
const REPLACE = /^>{5,9} REPLACE\s*$/;
const FENCE = /^(`{3,}|<\/?(source|code|pre|codeblock|sourcecode)>)/;

/** What a reply does to a file, in whichever of aider's edit formats it is written. */
export function stepsInReply(reply: string, path: string): Step[] | undefined {
  const lines = reply.split('\n');
  const isOwn = (name: string): boolean => sameFile(name, path);
  const formats = [
    () => searchAndReplace(lines, isOwn),
    () => [...readPatch(reply)].flatMap(([name, { steps = [] }]) => (isOwn(name) ? steps : [])),
    () => unifiedDiff(lines, isOwn),
    () => wholeFile(lines, isOwn),
  ];
  for (const format of formats) {
    const steps = format();
    if (steps.length > 0) return steps;
  }
  return undefined;
}

type IsOwn = (name: string) => boolean;

/** Models dress a name in Markdown, and may leave out its folders. */
function sameFile(line: string, path: string): boolean {
  const name = posix.normalize(line.replace(/^[#*`\s]+|[:*`\s]+$/g, '').replaceAll('\\', '/'));
  const wanted = path.replaceAll('\\', '/');
  return `/${name}`.endsWith(`/${wanted}`) || wanted.endsWith(`/${name}`);
}

function searchAndReplace(lines: string[], isOwn: IsOwn): Step[] {
  const steps: Step[] = [];
  let own = false;
  let block: { from: string; to: string; side: 'from' | 'to' } | undefined;
  let lastWords = '';
  for (const line of lines) {
    if (!block) {
      if (SEARCH.test(line)) {
        // A block with no name before it goes on with the file of the last.
        if (isOwn(lastWords)) own = true;
        else if (/^\S*[./]\S*[\w*`]:?$/.test(lastWords)) own = false;
        block = { from: '', to: '', side: 'from' };
        lastWords = '';
      } else if (line.trim() !== '' && !/^`{3,}\w*$|^<\/?\w+>$/.test(line)) lastWords = line.trim();
    } else if (block.side === 'from' && DIVIDER.test(line)) block.side = 'to';
    else if (block.side === 'to' && (REPLACE.test(line) || DIVIDER.test(line))) {
      if (own) steps.push({ from: block.from, to: block.to });
      block = undefined;
    } else block[block.side] += `${line}\n`;
  }
  return steps;
}

function unifiedDiff(lines: string[], isOwn: IsOwn): Step[] {
  const own: string[] = [];
  let inOwn = false;
  for (const [index, line] of lines.entries()) {
    const endsFile = line.startsWith('--- ') && lines[index + 1]?.startsWith('+++ ');
    if (line.startsWith('+++ ')) inOwn = isOwn(line.slice(4));
    else if (endsFile || FENCE.test(line)) inOwn = false;
    else if (inOwn) own.push(line);
  }
  return readHunks(own);
}

function wholeFile(lines: string[], isOwn: IsOwn): Step[] {
  const name = lines.findLastIndex((line, at) => FENCE.test(lines[at + 1] ?? '') && isOwn(line));
  if (name === -1) return [];
  const closing = FENCE.exec(lines[name + 1]!)![0].replace('<', '</');
  const end = lines.findIndex((line, at) => at > name + 1 && line.startsWith(closing));
  return [{ whole: `${lines.slice(name + 2, end === -1 ? undefined : end).join('\n')}\n` }];
}
