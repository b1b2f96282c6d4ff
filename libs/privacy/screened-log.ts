// Anybody may produce straight to Kafka, past the gateway's screen. So there, whatever reads the
// usage topic or the dead letters reads them through a screen of its own.
import { describeError, InputError } from '../errors/errors.js';
import type { Claim, Entry, Log } from '../log/log.js';
import { decode, decodePacked, encode, type Topic } from '../records/codec.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import { Screen, type ScreenConfig } from './screen.js';

/** JSON on the topic is the usual mistake. */
const SAYS_PRIVATE = /"private"\s*:\s*"?true/i;

export function screenedLog(log: Log, config: ScreenConfig): Log {
  const forReads = new Screen(config);
  return {
    read: async (topic, ...place) => screened(topic, await log.read(topic, ...place), forReads),
    consume(consumer, signal, work) {
      const screen = new Screen(config);
      const through = (claim: Claim): Claim => ({
        partition: claim.partition,
        position: claim.position,
        signal: claim.signal,
        poll: async (waitMs) => screened(consumer.topic, await claim.poll(waitMs), screen),
        commit: (position, output) => claim.commit(position, output),
      });
      return log.consume(consumer, signal, (claim) => work(through(claim)));
    },
    append: (messages) => log.append(messages),
    extents: (topic, withStable) => log.extents(topic, withStable),
    position: (consumer, partition) => log.position(consumer, partition),
    now: () => log.now(),
    close: () => log.close(),
  };
}

function screened(topic: Topic, entries: Entry[], screen: Screen): Entry[] {
  if (topic === 'usage') return screenedEvents(entries, screen);
  return topic === 'dead-letters' ? entries.map((entry) => screenedLetter(entry, screen)) : entries;
}

/** An entry that changes loses its `original`, which is what a dead letter would keep. */
function screenedEvents(entries: Entry[], screen: Screen): Entry[] {
  const read = entries.map(({ value }) => unlessUnreadable(() => decodePacked(value)));
  const kept = screen.apply(read.filter((event): event is PackedEvent => event !== null));
  let next = 0;
  return entries.map((entry, at) => {
    if (!read[at]) return screenedBytes(entry, screen);
    const event = kept[next++]!;
    return event === read[at] ? entry : rewritten(entry, event);
  });
}

function rewritten(entry: Entry, event: PackedEvent): Entry {
  try {
    return { ...entry, value: encode(event), original: undefined };
  } catch (error) {
    // A number that can be read, but is too large to be written.
    return emptied(entry, describeError(error), 'hold what may not be stored');
  }
}

/** Nothing can be cut out of what cannot be read, since its tokens would stay. So all of it goes. */
function screenedBytes(entry: Entry, screen: Screen): Entry {
  const text = (entry.original ?? entry.value).toString('latin1');
  const doubt =
    (!screen.consent.isUniversal && 'may be of a scope that has not agreed') ||
    (SAYS_PRIVATE.test(text) && 'are private') ||
    (screen.finder?.find(text).length && 'hold a secret');
  return doubt && text !== '' ? emptied(entry, entry.fault ?? causeOf(entry.value), doubt) : entry;
}

function emptied(entry: Entry, cause: string, why: string): Entry {
  const fault = `${cause} (its bytes are not kept: they ${why})`;
  return { ...entry, value: Buffer.alloc(0), original: undefined, fault };
}

/** The log itself writes the letters of a partition that no stage reads. */
function screenedLetter(entry: Entry, screen: Screen): Entry {
  const letter = unlessUnreadable(() => decode('dead-letters', entry.value));
  if (letter?.topic !== 'usage') return entry;
  const held = { ...entry, value: letter.bytes, original: undefined, fault: letter.cause };
  const [{ value: bytes, fault }] = screenedEvents([held], screen) as [Entry];
  const key = letter.key && screen.redact(letter.key);
  return { ...entry, value: encode({ ...letter, key, bytes, cause: screen.redact(fault!) }) };
}

function unlessUnreadable<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}

function causeOf(unreadable: Buffer): string {
  try {
    return decodePacked(unreadable).type;
  } catch (error) {
    return describeError(error);
  }
}
