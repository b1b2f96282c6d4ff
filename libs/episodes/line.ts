export interface Place<T> {
  readonly member: T;
  ahead: Place<T> | null;
  behind: Place<T> | null;
}

/** A queue that a member can leave from any place. Every step takes constant time. */
export class Line<T> {
  private front: Place<T> | null = null;
  private back: Place<T> | null = null;

  get first(): T | undefined {
    return this.front?.member;
  }

  join(member: T): Place<T> {
    const place = { member, ahead: this.back, behind: null };
    if (this.back) this.back.behind = place;
    else this.front = place;
    return (this.back = place);
  }

  leave(place: Place<T>): void {
    const { ahead, behind } = place;
    if (ahead) ahead.behind = behind;
    else this.front = behind;
    if (behind) behind.ahead = ahead;
    else this.back = ahead;
    // Garbage that has grown old would keep its young neighbours from the quick collector.
    place.ahead = place.behind = null;
  }
}
