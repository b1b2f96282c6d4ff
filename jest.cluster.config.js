import base from './jest.config.js';

/** The suites of real servers and processes. One at a time, since each may install a server. */
export default {
  ...base,
  testMatch: ['**/*.cluster.spec.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 900_000,
  maxWorkers: 1,
};
