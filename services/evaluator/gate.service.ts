import { Injectable } from '@nestjs/common';
import type { Policy } from '../../libs/config/config.js';
import { judgeKl } from '../../libs/gate/kl.js';
import { evaluated, type Finding } from '../../libs/gate/verdict.js';
import type { CheckpointEvaluated } from '../../libs/records/types.js';
import { isTrained, trialOf, type Release } from '../../libs/release/release.js';

/** Judges a candidate before it gets any traffic. */
@Injectable()
export class GateService {
  /** The verdict of the next check that the candidate lacks, if it lacks one. */
  check({ gate, mode }: Policy, release: Release): CheckpointEvaluated | null {
    const trial = trialOf(release);
    if (!trial) return null;
    const { candidate, checks } = trial;
    if (!checks.gate) {
      const none: Finding = { verdict: 'pass', reason: 'it has no KL' };
      return evaluated(
        candidate,
        'gate',
        isTrained(candidate) ? judgeKl(candidate, gate.max_kl) : none,
      );
    }
    if (mode !== 'release' || checks.probe || checks.gate.verdict !== 'pass') return null;
    return evaluated(candidate, 'probe', { verdict: 'pass', reason: 'the controller loads it' });
  }
}
