// The child process in which ClickHouse turns a file of its own format into Parquet.
import { query } from 'chdb';
import { serve } from '../processes/worker.js';
import { literal } from '../warehouse/literal.js';

const ROW_GROUP_BYTES = 32 * 1024 ** 2;

const methods = {
  /** Gives the number of rows. */
  convert({ source, target }: { source: string; target: string }): number {
    // An INSERT would gather a million rows before it wrote any, however long they are.
    query(`
      SELECT * FROM file(${literal(source)}, Native) INTO OUTFILE ${literal(target)} FORMAT Parquet
      SETTINGS max_threads = 1, storage_file_read_method = 'pread',
        output_format_parquet_row_group_size_bytes = ${ROW_GROUP_BYTES},
        output_format_parquet_compression_method = 'snappy'`);
    return Number(query(`SELECT count() FROM file(${literal(target)}, Parquet)`, 'CSV'));
  },
};

export type ParquetWriter = typeof methods;

serve(methods);
