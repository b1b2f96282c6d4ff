import type { FastifyReply } from 'fastify';

/** A reply that waits behind another on its connection is never told that the connection closed. */
export function whenOver({ raw, request }: FastifyReply, end: () => void): void {
  raw.once('close', end);
  if (raw.socket) return;
  const socket = request.raw.socket.setMaxListeners(0).once('close', end);
  raw.once('close', () => socket.off('close', end));
}
