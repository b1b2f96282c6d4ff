import sax from 'sax';
import { z } from 'zod';
import { jsonOf } from '../text/json.js';

/** Whether each test passed, by its name. One that was skipped is not here. */
export type Results = Map<string, boolean>;

export const failuresOf = (results: Results): string[] =>
  [...results].flatMap(([name, passed]) => (passed ? [] : [name]));

type Result = [name: string, passed: boolean];

/** Reads JUnit XML, Jest's JSON or TAP. `folders` are left out of names, since they vary. */
export function readReport(report: string, folders: string[] = []): Results {
  const text = report.trimStart();
  const read = text.startsWith('<') ? fromJunit : text.startsWith('{') ? fromJest : fromTap;
  const results: Results = new Map();
  const uses = new Map<string, number>();
  for (const [given, passed] of read(text)) {
    const name = folders.reduce((rest, folder) => rest.replaceAll(`${folder}/`, ''), given);
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    results.set(use === 1 ? name : `${name} (${use})`, passed);
  }
  return results;
}

function fromJunit(xml: string): Result[] {
  const results: Result[] = [];
  const suites: string[] = [];
  let open: { name: string; outcome: string } | undefined;
  // Not strict, since runners write a test's output into the file as it came.
  const parser = sax.parser(false, { lowercase: true });
  parser.onerror = () => void parser.resume();
  parser.onopentag = ({ name: tag, attributes }) => {
    const { name = '', classname = '' } = attributes as Record<string, string | undefined>;
    if (tag === 'testsuite') suites.push(name);
    else if (tag === 'testcase') {
      // Node gives every test the class `test`, and nests its suites.
      const owners = classname === 'test' || classname === '' ? suites : [classname];
      open = { name: [...owners, name].join(' > '), outcome: 'passed' };
    } else if (open && /^(failure|error|skipped)$/.test(tag)) open.outcome = tag;
  };
  parser.onclosetag = (tag) => {
    if (tag === 'testsuite') suites.pop();
    if (tag !== 'testcase' || !open) return;
    if (open.outcome !== 'skipped') results.push([open.name, open.outcome === 'passed']);
    open = undefined;
  };
  parser.write(xml);
  return results;
}

const jestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      assertionResults: z.array(z.object({ fullName: z.string(), status: z.string() })),
    }),
  ),
});

function fromJest(json: string): Result[] {
  const files = jestReport.safeParse(jsonOf(json)).data?.testResults ?? [];
  return files.flatMap(({ name, assertionResults }) =>
    assertionResults
      .filter(({ status }) => status === 'passed' || status === 'failed')
      .map(({ fullName, status }): Result => [`${name} > ${fullName}`, status === 'passed']),
  );
}

function fromTap(tap: string): Result[] {
  const results: Result[] = [];
  let heading = '';
  let isInDetails = false;
  for (const line of tap.split('\n').map((each) => each.trim())) {
    // An error's message may quote anything.
    if (line === '---' || line === '...') isInDetails = line === '---';
    if (isInDetails) continue;
    const [, not, rest] = /^(not )?ok\b(?: \d+)?(?: -)?(.*)/.exec(line) ?? [];
    // tape names a test in a comment, and each of its assertions by its kind alone.
    if (line.startsWith('# ')) heading = line.startsWith('# Subtest') ? '' : `${line.slice(2)} > `;
    if (rest === undefined || /(?<!\\)# (skip|todo)/i.test(rest)) continue;
    results.push([heading + (rest.replace(/ # time=.*/, '').trim() || 'test'), !not]);
  }
  return results;
}
