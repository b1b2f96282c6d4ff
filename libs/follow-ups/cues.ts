/**
 * Model-written families of phrases. A small training set holds few of the ways to say one thing,
 * so each family shares one learned weight. Phrases are in lower case, without apostrophes.
 */
const FAMILIES = {
  broken:
    'fail(s|ed|ing|ure|ures)?|errors?|broken?|breaks|crash(es|ed|ing)?|exception|panic|traceback',
  negated: 'doesnt|didnt|isnt|arent|wasnt|wont|cant|not (work|working|right|correct|what|seeing)',
  remains: 'still|same (error|issue|problem|thing)|no (luck|change|difference)',
  wrong:
    'wrong|incorrect|mistake|nope|i (said|meant|asked|told)|are you sure|why (did|are|would) you',
  undo: 'revert|undo|roll ?back|(put|change|bring) (it|that|them) back|stop|wait',
  incomplete: 'forgot|missed|missing|skipped|ignored|left out',
  annoyed:
    'ugh|wtf|argh|come on|seriously|useless|terrible|horrible|awful|sucks|stupid|👎|😠|😡|😤|🤦',
  approves: 'thanks?|great|perfect|nice|awesome|lgtm|looks good|yes|go ahead|👍|👌|🙌|🎉',
};

const PATTERNS = Object.entries(FAMILIES).map(
  ([family, phrases]) => [family, new RegExp(` (${phrases}) `)] as const,
);

/** The families that occur among the words. */
export function findCues(words: string[]): string[] {
  const text = ` ${words.join(' ')} `;
  return PATTERNS.filter(([, pattern]) => pattern.test(text)).map(([family]) => family);
}
