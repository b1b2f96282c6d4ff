/**
 * Spreads the partitions evenly, and moves as few as it can, because a new owner must replay.
 * `members` says what each one owns now. A contested partition goes to one of them.
 */
export function assign(
  partitions: number[],
  members: Map<string, number[]>,
): Map<string, number[]> {
  const free = new Set(partitions);
  const shares = [...members]
    .map(([member, owned]) => ({ member, kept: owned.filter((p) => free.delete(p)) }))
    .sort((a, b) => b.kept.length - a.kept.length);
  const quotaOf = (rank: number): number => Math.ceil((partitions.length - rank) / members.size);
  const spare = [...free, ...shares.flatMap(({ kept }, rank) => kept.splice(quotaOf(rank)))];
  return new Map(
    shares.map(({ member, kept }, rank) => [
      member,
      [...kept, ...spare.splice(0, quotaOf(rank) - kept.length)],
    ]),
  );
}
