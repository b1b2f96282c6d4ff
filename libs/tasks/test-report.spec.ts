import { expect, it } from '@jest/globals';
import { repositoryOf } from '../../test/task-repositories.js';
import { reportingCommand } from './making/test-command.js';
import { readReport } from './test-report.js';

const read = (report: string) => Object.fromEntries(readReport(report, ['/work']));

it('reads JUnit XML, with whatever a test printed in it', () => {
  const xml = `<?xml version="1.0"?><testsuites><testsuite name="cart">
    <testcase classname="t.a" name="adds &amp; sums"><system-out>\u001b[1m a < b</system-out></testcase>
    <testcase classname="t.a" name="x"><failure><![CDATA[<testcase name="fake"/>]]></failure></testcase>
    <testcase classname="t.a" name="x"/>
    <testcase classname="t.a" name="errs"><error/></testcase>
    <testcase classname="t.a" name="skips"><skipped/></testcase>
    <testcase classname="test" name="/work/a.js"/>
    <testcase classname="t.a" name="cut short">`;
  expect(read(xml)).toEqual({
    't.a > adds & sums': true,
    't.a > x': false,
    't.a > x (2)': true,
    't.a > errs': false,
    'cart > a.js': true,
  });
});

it("reads Jest's JSON", () => {
  const assertionResults = ['passed', 'failed', 'pending'].map((status) => ({
    fullName: status,
    status,
  }));
  const report = JSON.stringify({ testResults: [{ name: '/work/a.test.js', assertionResults }] });
  expect(read(report)).toEqual({ 'a.test.js > passed': true, 'a.test.js > failed': false });
  expect(read(report.slice(0, -5))).toEqual({});
});

it('reads TAP', () => {
  const tap = [
    ...[
      'TAP version 13',
      '# parse',
      'ok 1 equal',
      'not ok 2 equal',
      '  ---',
      '  ok 3 quoted',
      '  ...',
    ],
    ...['# Subtest: outer', '    ok 1 - inner # time=3ms', 'ok 4 - later # SKIP', 'okay then'],
  ];
  expect(read(tap.join('\r\n'))).toEqual({
    'parse > equal': true,
    'parse > equal (2)': false,
    inner: true,
  });
});

it.each([
  ['python3 -m pytest -q tests', 'python3 -m pytest -q tests --junitxml={report}'],
  ['npm test -- a', 'tsc && jest a --json --outputFile={report}'],
  ['yarn unit', 'tape test/*.js'],
  ['npm run all', 'lint && tsc && jest --json --outputFile={report}'],
  ['npm run loop', 'npm run loop'],
  ['cd a && npm test', 'cd a && npm test'],
  ['pytest && echo done', 'pytest && echo done'],
  ['pytest --junitxml {report}', 'pytest --junitxml {report}'],
])('has `%s` report on each test', async (given, command) => {
  const scripts = {
    pretest: 'tsc',
    test: 'jest',
    unit: 'tape test/*.js',
    all: 'lint && npm test',
    loop: 'npm run loop',
  };
  const root = repositoryOf({ 'package.json': `\uFEFF${JSON.stringify({ scripts })}` });
  expect(await reportingCommand(given, root)).toBe(command);
});
