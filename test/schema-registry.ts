import { startRegistry, type LocalRegistry } from '../infra/registry/local-registry.js';

export type TestRegistry = LocalRegistry;

/**
 * A new Apicurio, unless ONPOLICY_TEST_REGISTRY_URL names a disposable registry. The spec files then
 * share that one, so none may count on finding it empty.
 */
export async function testRegistry(): Promise<TestRegistry> {
  const url = process.env.ONPOLICY_TEST_REGISTRY_URL;
  return url ? { url, stop: () => Promise.resolve() } : startRegistry();
}
