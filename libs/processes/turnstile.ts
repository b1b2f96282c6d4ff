/** Runs at most `width` tasks at once, in their order of arrival. */
export class Turnstile {
  private readonly queue: (() => void)[] = [];

  constructor(private width: number) {}

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.width > 0) this.width--;
    else await new Promise<void>((enter) => this.queue.push(enter));
    try {
      return await task();
    } finally {
      const enter = this.queue.shift();
      if (enter) enter();
      else this.width++;
    }
  }
}
