// ONNX Runtime reports usage unless this is set before it loads. Workers and children inherit it.
process.env.ORT_DISABLE_TELEMETRY = '1';
// `compile` sets this too, but what a test puts in `process.env` never reaches a native library.
process.env.NVIDIA_TF32_OVERRIDE ??= '0';

export default {
  roots: ['infra', 'libs', 'services', 'load-tests', 'test'],
  testMatch: ['**/*.spec.ts'],
  testPathIgnorePatterns: ['\\.(cluster|models)\\.spec\\.ts$'],
  // Most of the slow tests wait for a pipeline's timers, so two workers would leave two cores idle.
  maxWorkers: 3,
  testSequencer: '<rootDir>/test/sequencer.js',
  // A bound against hangs, far above what any test needs: no test asserts speed.
  testTimeout: 180_000,
  globalSetup: '<rootDir>/test/offline.js',
  testEnvironment: '<rootDir>/test/environment.js',
  // By default Jest walks every global after each file, only to warn of later use.
  testEnvironmentOptions: { globalsCleanup: 'off' },
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    '^(\\.{1,2}/.*)\\.js$': '$1',
    // Fastify's middleware plugin `require`s an ES module, which Jest can do only from Node 24.9.
    // No service uses middleware, so the plugin loads Nest's CommonJS version of it instead.
    '^path-to-regexp$': '<rootDir>/node_modules/path-to-regexp/dist/index.js',
  },
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true },
        },
      },
    ],
  },
};
