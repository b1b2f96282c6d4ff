// Calls between processes or threads, as messages.
import type { MessagePort, Worker as Thread } from 'node:worker_threads';
import { describeError, InputError } from '../errors/errors.js';

export type Methods = Record<string, (argument: never) => unknown>;
export type Call = { id: number; method: string; argument: unknown };
export type Reply = { id: number; result?: unknown; error?: { message: string; isInput: boolean } };

export abstract class Caller<M extends Methods> {
  private readonly waiting = new Map<number, (reply: Reply) => void>();
  private nextId = 0;
  private ending?: string;

  async call<K extends keyof M & string>(
    method: K,
    argument: Parameters<M[K]>[0],
  ): Promise<Awaited<ReturnType<M[K]>>> {
    if (this.ending !== undefined) throw new Error(this.ending);
    const id = this.nextId++;
    const { result, error } = await new Promise<Reply>((resolve) => {
      this.waiting.set(id, resolve);
      this.send({ id, method, argument });
    }).finally(() => this.waiting.delete(id));
    if (error) throw error.isInput ? new InputError(error.message) : new Error(error.message);
    return result as Awaited<ReturnType<M[K]>>;
  }

  protected abstract send(call: Call): void;

  protected receive(reply: Reply): void {
    this.waiting.get(reply.id)?.(reply);
  }

  /** Rejects every call in flight, and every later one. */
  protected end(message: string): void {
    this.ending = message;
    for (const [id, settle] of this.waiting) settle({ id, error: { message, isInput: false } });
  }
}

export async function answer(methods: Methods, { id, method, argument }: Call): Promise<Reply> {
  try {
    return { id, result: await methods[method]!(argument as never) };
  } catch (error) {
    return { id, error: { message: describeError(error), isInput: error instanceof InputError } };
  }
}

const UNANSWERED = -1;

/** One of two threads that call each other. Messages arrive in the order they were sent. */
export class Peer<Theirs extends Methods> extends Caller<Theirs> {
  constructor(
    private readonly port: MessagePort | Thread,
    own: Methods,
  ) {
    super();
    const reply = (answered: Reply): void => {
      if (answered.id !== UNANSWERED) port.postMessage(answered);
    };
    port.on('message', (message: Call | Reply) => {
      if ('method' in message) void answer(own, message).then(reply);
      else this.receive(message);
    });
    port.on('exit', () => this.end('the thread has ended'));
  }

  /** A call that wants no answer, and so does not wake this thread again. */
  tell<K extends keyof Theirs & string>(method: K, argument: Parameters<Theirs[K]>[0]): void {
    this.send({ id: UNANSWERED, method, argument });
  }

  protected send(call: Call): void {
    this.port.postMessage(call);
  }
}
