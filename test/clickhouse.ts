import { randomBytes } from 'node:crypto';
import { freePorts } from '../infra/free-ports.js';
import { EmbeddedWarehouse } from '../libs/warehouse/embedded.js';
import { warehouseSettings } from '../libs/warehouse/settings.js';
import { connect } from '../libs/warehouse/warehouse.js';
import { scratchFolder } from './scratch.js';

export type TestClickHouse = Awaited<ReturnType<typeof startClickHouse>>;

/**
 * ClickHouse at an address, with a database name that is not yet in use. It is the embedded engine
 * behind its HTTP endpoint, unless ONPOLICY_TEST_CLICKHOUSE_URL names a server, as
 * http://USER:PASSWORD@HOST:PORT.
 */
export async function startClickHouse() {
  const given = process.env.ONPOLICY_TEST_CLICKHOUSE_URL;
  const [port] = await freePorts(1);
  const address = new URL(given ?? `http://onpolicy:secret@127.0.0.1:${port}`);
  const settings = warehouseSettings.parse({
    url: address.origin,
    username: decodeURIComponent(address.username) || 'default',
    password: decodeURIComponent(address.password),
    database: `test_${randomBytes(4).toString('hex')}`,
  });
  const engine = given
    ? null
    : new EmbeddedWarehouse(scratchFolder(), { ...settings, port, database: 'host' });
  await engine?.client();

  async function command(query: string): Promise<void> {
    const client = connect({ ...settings, database: undefined });
    await client.command({ query }).finally(() => client.close());
  }
  const drop = () => command(`DROP DATABASE IF EXISTS ${settings.database} SYNC`);
  return {
    settings,
    command,
    drop,
    /** Kills the engine for the time of `work`. A server that is not the test's own is left alone. */
    async outage(work: () => Promise<unknown>): Promise<void> {
      if (engine) process.kill((await engine.pid())!, 'SIGKILL');
      await work();
      await engine?.client();
    },
    close: () => (engine ? engine.close() : drop()),
  };
}
