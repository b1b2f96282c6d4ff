import { randomInt } from 'node:crypto';

/** Three words of well-mixed bits. */
export type Fingerprint = Int32Array;

/** Unknown to senders, so that none can choose ids that crowd one place. */
const SEED = Int32Array.from({ length: 3 }, () => randomInt(2 ** 31));

// A conversation is mostly asked for several times running, and an id twice.
let lastConversationId: string | undefined;
let lastId: string | undefined;
const ofConversation = new Int32Array(3);
const ofId = new Int32Array(3);

/** 96 bits that stand for an id within this process. The next call overwrites them. */
export function fingerprintOf(conversationId: string, id: string): Fingerprint {
  if (conversationId !== lastConversationId) absorb(SEED, conversationId, ofConversation);
  else if (id === lastId) return ofId;
  lastConversationId = conversationId;
  lastId = id;
  absorb(ofConversation, id, ofId);
  return ofId;
}

/**
 * Each step can be undone, so no state is lost, and each lane feeds the next. The text's length
 * goes in too, and the last steps spread its end over all three lanes.
 */
function absorb(from: Fingerprint, text: string, key: Fingerprint): void {
  let a = from[0]!;
  let b = from[1]!;
  let c = from[2]!;
  const { length } = text;
  for (let at = 0; at < length + 6; at += 2) {
    const first = at < length ? text.charCodeAt(at) : length;
    const second = at + 1 < length ? text.charCodeAt(at + 1) : 0;
    a = Math.imul(a ^ first ^ (second << 16), 0x9e3779b1);
    a ^= a >>> 15;
    b = Math.imul(b + a, 0x85ebca6b);
    b ^= b >>> 13;
    c = Math.imul(c + b, 0xc2b2ae35);
    c ^= c >>> 16;
    a = (a + c) | 0;
  }
  key[0] = a;
  key[1] = b;
  key[2] = c;
}
