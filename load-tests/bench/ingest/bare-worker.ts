// The baseline: ClickHouse alone, loading the log's inferences from Avro files.
import { createWriteStream } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Session } from 'chdb';
import { LmdbLog } from '../../../libs/log/lmdb-log.js';
import { packagePath } from '../../../libs/package/paths.js';
import { serve } from '../../../libs/processes/worker.js';
import { schemaNamed } from '../../../libs/records/schemas.js';
import { schemaIdOf } from '../../../libs/records/wire.js';
import { CONTAINERS } from '../../../libs/warehouse/containers.js';
import { literal } from '../../../libs/warehouse/literal.js';

const methods = {
  /** Writes the files, which is not timed. */
  async prepare(folder: string): Promise<void> {
    await mkdir(join(folder, 'avro'));
    const log = await LmdbLog.open({ folder: join(folder, 'data', 'log') });
    const { schema_id } = schemaNamed('inference');
    for (let offset = 0; ;) {
      const entries = await log.read('usage', 0, offset);
      if (entries.length === 0) break;
      offset += entries.length;
      const inferences = entries.filter(({ value }) => schemaIdOf(value) === schema_id);
      const file = createWriteStream(join(folder, 'avro', `${offset}.avro`), { flush: true });
      await pipeline(CONTAINERS.inference.file([inferences]), file);
    }
    await log.close();
  },

  /** One statement on all cores, into the product's own table, so as durably and as compressed. */
  async load(folder: string): Promise<{ seconds: number; cpu_seconds: number; tokens: number }> {
    const session = new Session(join(folder, 'bare'));
    for (const name of ['0001_tables', '0005_token_storage']) {
      const sql = await readFile(packagePath('schemas', 'clickhouse', `${name}.sql`), 'utf8');
      for (const statement of sql.split(/;\s*$/m)) if (statement.trim()) session.query(statement);
    }
    const [began, cpu] = [performance.now(), process.cpuUsage()];
    session.query(
      `INSERT INTO raw_inferences SELECT * FROM file(${literal(join(folder, 'avro', '*.avro'))}, Avro)
       SETTINGS use_structure_from_insertion_table_in_table_functions = 1, max_insert_threads = 2`,
    );
    const seconds = (performance.now() - began) / 1000;
    const { user, system } = process.cpuUsage(cpu);
    const tokens = session.query(
      'SELECT sum(arraySum(prompt_tokens) + arraySum(completion_tokens)) FROM raw_inferences',
    );
    return { seconds, cpu_seconds: (user + system) / 1e6, tokens: Number(tokens) };
  },
};

export type BareMethods = typeof methods;

serve(methods);
