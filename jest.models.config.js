import base from './jest.config.js';

/** The suites that download pretrained models, run a real model server, or release checkpoints. */
export default {
  ...base,
  testMatch: ['**/*.models.spec.ts'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/install-torch.js',
  testTimeout: 900_000,
  // These compute more than they wait.
  maxWorkers: 2,
};
