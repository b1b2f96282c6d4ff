import base from './jest.config.js';

/** The suites that start real servers on loopback. They run one at a time. */
export default {
  ...base,
  testMatch: ['**/*.cluster.spec.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 900_000,
  maxWorkers: 1,
};
