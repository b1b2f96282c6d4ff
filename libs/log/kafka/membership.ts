import kafkajs from 'kafkajs';
import { pause, untilMultipleOf } from '../../processes/pause.js';
import { assign } from './assignment.js';
import { until, type Cluster } from './cluster.js';
import { isAnswer } from './failures.js';
import { createErrorFromCode } from './kafkajs.js';
import { heartbeat, joinGroup, leaveGroup, syncGroup, type Joined } from './requests.js';

const { MemberAssignment, MemberMetadata } = kafkajs.AssignerProtocol;

const LONGEST_HEARTBEAT_MS = 1000;
const LEAVE_WITHIN_MS = 1000;
const CONFIRM_RETRY_MS = 100;

const EVICTED = ['UNKNOWN_MEMBER_ID', 'ILLEGAL_GENERATION'];
const REJOIN = ['REBALANCE_IN_PROGRESS', 'MEMBER_ID_REQUIRED', ...EVICTED];

export interface Group {
  groupId: string;
  topic: string;
  /** What there is to share. When it changes, the group rebalances. */
  partitions: () => number[];
  sessionMs: number;
}

export interface Owner {
  /** Called after every heartbeat, with all that this member owns. */
  own(partitions: number[]): void;
  /** The member cannot tell that it still owns anything. */
  lapse(reason: string): void;
}

/**
 * One member of a consumer group. It only decides who should work on what, and work goes on through
 * a rebalance: it is the transactional id that keeps two owners from both committing.
 */
export class Membership {
  private memberId = '';
  private generationId = -1;
  private owned: number[] = [];
  /** How many partitions there were at the last join. Undefined when it must join again. */
  private shared?: number;
  private lease?: NodeJS.Timeout;

  constructor(
    private readonly cluster: Cluster,
    private readonly group: Group,
    private readonly owner: Owner,
  ) {}

  /** Stays in the group until `signal` aborts, then leaves it. */
  async run(signal: AbortSignal): Promise<void> {
    try {
      while (!signal.aborted) await this.step(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearTimeout(this.lease);
      await this.leave();
    }
  }

  /** Resolves once the coordinator has said, after this call, that the assignment still stands. */
  async confirm(signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await this.beat(signal);
        return;
      } catch (error) {
        if (!isAnswer(error, ...REJOIN)) throw error;
      }
      await pause(CONFIRM_RETRY_MS, signal);
    }
  }

  private async step(signal: AbortSignal): Promise<void> {
    const { partitions, sessionMs } = this.group;
    try {
      if (this.shared !== partitions().length) await this.join(signal);
      const sentAt = performance.now();
      await this.beat(signal);
      const leftMs = sentAt + sessionMs - performance.now();
      if (leftMs <= 0) return;
      this.renewLease(leftMs);
      this.owner.own(this.owned);
      await pause(untilMultipleOf(Math.min(sessionMs / 4, LONGEST_HEARTBEAT_MS)), signal);
    } catch (error) {
      if (!isAnswer(error, ...REJOIN)) throw error;
      this.shared = undefined;
      if (isAnswer(error, 'UNKNOWN_MEMBER_ID')) this.memberId = '';
      if (isAnswer(error, ...EVICTED)) {
        this.owned = [];
        this.owner.lapse('the group went on without this process');
      }
    }
  }

  private async join(signal: AbortSignal): Promise<void> {
    const { groupId, topic, sessionMs } = this.group;
    const partitions = this.group.partitions();
    // The coordinator waits up to one session for the others, and a session begins after that.
    this.renewLease(2 * sessionMs);
    const userData = Buffer.from(JSON.stringify(this.owned));
    const metadata = MemberMetadata.encode({ version: 0, topics: [topic], userData });
    const joined = await this.cluster.retry(async (attempt) => {
      const request = joinGroup({
        groupId,
        memberId: this.memberId,
        sessionTimeout: sessionMs,
        rebalanceTimeout: sessionMs,
        protocolType: 'consumer',
        groupProtocols: [{ name: 'onpolicy-sticky', metadata }],
      });
      const answer = await attempt.send({ groupId }, { ...request, holdMs: sessionMs });
      this.memberId ||= answer.memberId;
      if (answer.errorCode !== 0) throw createErrorFromCode(answer.errorCode);
      return answer;
    }, until(signal));

    const { memberId, generationId } = joined;
    const groupAssignment = joined.leaderId === memberId ? share(topic, partitions, joined) : [];
    const request = syncGroup({ groupId, memberId, generationId, groupAssignment });
    const synced = await this.cluster.send(
      { groupId },
      { ...request, holdMs: sessionMs },
      until(signal),
    );
    this.owned = MemberAssignment.decode(synced.memberAssignment)?.assignment[topic] ?? [];
    this.generationId = generationId;
    this.shared = partitions.length;
    this.owner.own(this.owned);
  }

  private async beat(signal: AbortSignal): Promise<void> {
    const { groupId } = this.group;
    const { memberId, generationId: groupGenerationId } = this;
    const request = heartbeat({ groupId, memberId, groupGenerationId });
    await this.cluster.send({ groupId }, request, until(signal));
  }

  private renewLease(ms: number): void {
    clearTimeout(this.lease);
    this.lease = setTimeout(() => this.owner.lapse('no heartbeat was answered in time'), ms);
  }

  /** If this fails, the others take over when the session times out. */
  private async leave(): Promise<void> {
    const { groupId } = this.group;
    if (this.memberId === '') return;
    const request = leaveGroup({ groupId, memberId: this.memberId });
    const patience = { withinMs: LEAVE_WITHIN_MS };
    await this.cluster.send({ groupId }, request, patience).catch(() => undefined);
  }
}

/** The leader's decision, in the standard encoding, which Kafka's own tools can show. */
function share(topic: string, partitions: number[], { members }: Joined) {
  const owners = members.map(({ memberId, memberMetadata }): [string, number[]] => [
    memberId,
    JSON.parse(MemberMetadata.decode(memberMetadata)!.userData.toString()) as number[],
  ]);
  return [...assign(partitions, new Map(owners))].map(([memberId, owned]) => ({
    memberId,
    memberAssignment: MemberAssignment.encode({
      version: 0,
      assignment: { [topic]: owned },
      userData: Buffer.alloc(0),
    }),
  }));
}
