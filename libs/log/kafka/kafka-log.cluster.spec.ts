import { describe, expect, it } from '@jest/globals';
import { useKafka } from '../../../test/kafka-logs.js';
import { describeLogContract } from '../../../test/log-contract.js';

const kafka = useKafka();

describeLogContract('KafkaLog', () => {
  const { open } = kafka.newLog();
  return (partitions) => open({ partitions });
});

describe('opening a KafkaLog', () => {
  it('lets many processes create the topics at once, with 6 partitions by default', async () => {
    const { open } = kafka.newLog();
    const logs = await Promise.all(
      Array.from({ length: 6 }, () => open({ partitions: undefined })),
    );
    for (const log of logs) expect(await log.extents('usage')).toHaveLength(6);
  });

  it('lets one registry win when two start at once', async () => {
    const { open } = kafka.newLog();
    const tries = [1, 2].map((id) => open({ schemaIds: { inference: id } }));
    const outcomes = (await Promise.allSettled(tries)).map(({ status }) => status);
    expect(outcomes.sort()).toEqual(['fulfilled', 'rejected']);
  });

  it('records new schemas, and refuses another id for a recorded one', async () => {
    const { open } = kafka.newLog();
    await open();
    await open({ schemaIds: { inference: 1, edit: 3 } });
    await expect(open({ schemaIds: { inference: 1, edit: 4 } })).rejects.toThrow(
      /edit has id 4 here, but .* id 3.*schema ids belong to one registry/,
    );
  });
});
