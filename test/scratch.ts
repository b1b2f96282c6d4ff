import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from '@jest/globals';
import { eventually } from './eventually.js';

const root = mkdtempSync(join(tmpdir(), 'onpolicy-test-'));
// This hook comes before a test file's own, so a server may still be writing here.
afterAll(() => eventually(() => rmSync(root, { recursive: true, force: true })));

/** A new, empty folder that is removed after the test file. */
export const scratchFolder = (): string => mkdtempSync(join(root, 'case-'));

/** Fills a folder with an embedded warehouse that has every table and no rows. */
export function migratedFolder(folder = scratchFolder()): string {
  cpSync(process.env.ONPOLICY_TEST_MIGRATED!, folder, { recursive: true, verbatimSymlinks: true });
  return folder;
}
