import type { Download } from '../../libs/model/hub.js';
import { gigabytes } from '../../libs/text/numbers.js';
import { ProgressBar } from './terminal.js';

/** Shows a model's download on a terminal. Anywhere else it is left to the log. */
export function downloadBar(): ((download: Download) => void) | undefined {
  if (!process.stderr.isTTY) return undefined;
  const bar = new ProgressBar();
  return ({ model, received, total }) => {
    if (received < total) bar.show(`of ${model}, ${gigabytes(total)}`, received / total);
    else bar.clear();
  };
}
