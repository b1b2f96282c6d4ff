import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EmbeddedWarehouse } from '../dist/libs/warehouse/embedded.js';

/** The migrations are most of a warehouse's first start, so `migratedFolder` copies their result. */
export default async function migrateOnce() {
  const folder = mkdtempSync(join(tmpdir(), 'onpolicy-migrated-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const warehouse = new EmbeddedWarehouse(folder);
  await warehouse.client().finally(() => warehouse.close());
  process.env.ONPOLICY_TEST_MIGRATED = folder;
}
