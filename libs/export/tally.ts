/** What an export did. Each selected episode is in `episodes` or under one reason in `left_out`. */
export class Tally {
  rows = 0;
  episodes = 0;
  readonly left_out: Record<string, number> = Object.create(null) as Record<string, number>;

  write(rows: number, episodes: number): void {
    this.rows += rows;
    this.episodes += episodes;
  }

  leaveOut(reason: string, episodes = 1): void {
    if (episodes > 0) this.left_out[reason] = (this.left_out[reason] ?? 0) + episodes;
  }
}
