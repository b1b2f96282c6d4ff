/** As `Promise.all`, but a failure is thrown only once nothing is left running. */
export async function allEnded<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
