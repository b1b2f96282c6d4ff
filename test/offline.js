import { fileURLToPath, URL } from 'node:url';
import migrateOnce from './migrate-once.js';

/**
 * No test downloads a model or finds one in its runner's cache, so the small classifier scores
 * every follow-up. Workers and children inherit this.
 */
export default async function goOffline() {
  process.env.HF_HUB_OFFLINE = '1';
  process.env.HF_HUB_CACHE = fileURLToPath(new URL('../.cache/no-models', import.meta.url));
  await migrateOnce();
}
