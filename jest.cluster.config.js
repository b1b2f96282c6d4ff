import base from './jest.config.js';

/** The suites that start real servers on loopback. One at a time, since each may install its own. */
export default {
  ...base,
  testMatch: ['**/*.cluster.spec.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 900_000,
  maxWorkers: 1,
};
