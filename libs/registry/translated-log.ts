import type { Claim, Entry, Log } from '../log/log.js';
import type { Translator } from './translator.js';

/** A log that holds a registry's ids, and shows the process the built-in ones. */
export function translatedLog(log: Log, translator: Translator): Log {
  return {
    async append(messages) {
      // An append that waits for nothing keeps its place among the others.
      if (messages.some(({ topic }) => topic === 'checkpoints')) await translator.admit(messages);
      return log.append(translator.toRegistry(messages));
    },
    read: async (...place) => translator.fromRegistry(await log.read(...place)),
    consume: (consumer, signal, work) =>
      log.consume(consumer, signal, (claim) => work(translatedClaim(claim, translator))),
    extents: (topic, withStable) => log.extents(topic, withStable),
    position: (consumer, partition) => log.position(consumer, partition),
    now: () => log.now(),
    close: () => log.close(),
  };
}

function translatedClaim(claim: Claim, translator: Translator): Claim {
  // The claim has moved past these, so they are kept for the next poll if the registry is down.
  let polled: Entry[] | undefined;
  return {
    partition: claim.partition,
    position: claim.position,
    signal: claim.signal,
    async poll(waitMs) {
      polled ??= await claim.poll(waitMs);
      const entries = await translator.fromRegistry(polled);
      polled = undefined;
      return entries;
    },
    commit: async (position, output = []) => claim.commit(position, translator.toRegistry(output)),
  };
}
