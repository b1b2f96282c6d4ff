import { relative } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** Whole demos take longest, and then the files that start pipelines or load a pretrained model. */
const rankOf = ({ path, context }) =>
  [/^test\/demo/, /^test\/|\.models\./, /^/].findIndex((kind) =>
    kind.test(relative(context.config.rootDir, path)),
  );

/**
 * Slow files go first, so that none is left running alone at the end. In a fresh clone Jest has no
 * timings, and goes by size, but the slowest files are short.
 */
export default class SlowFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
