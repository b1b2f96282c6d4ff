// Once, before the workers start: two of them must not install into one folder.
import { torchPython } from '../dist/infra/torch.js';
import migrateOnce from './migrate-once.js';

export default async function installTorch() {
  // Nothing is compiled at the install, so the first import must keep its work for the next.
  delete process.env.PYTHONDONTWRITEBYTECODE;
  await Promise.all([torchPython(), migrateOnce()]);
}
