/** Registers what must be undone at the stop. The last one registered is the first to run. */
export type Defer = (close: () => Promise<void> | void) => void;

export function closers(): { defer: Defer; closeAll: () => Promise<void> } {
  const stack: Parameters<Defer>[0][] = [];
  return {
    defer: (close) => void stack.push(close),
    async closeAll() {
      for (let close = stack.pop(); close; close = stack.pop()) await close();
    },
  };
}
